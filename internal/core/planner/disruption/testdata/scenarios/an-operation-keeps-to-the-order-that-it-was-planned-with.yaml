version: 1
description: Once its replacements are ready, an operation still finds the order of evictions that it was planned with, and is not cancelled.
manifests:
  - {apiVersion: karpenter.k8s.aws/v1, kind: EC2NodeClass, metadata: {name: default}, spec: {instanceProfile: bench-node, amiSelectorTerms: [{alias: al2023@latest}], subnetSelectorTerms: [{tags: {karpenter.sh/discovery: bench}}], securityGroupSelectorTerms: [{tags: {karpenter.sh/discovery: bench}}]}}
  - {apiVersion: karpenter.sh/v1, kind: NodePool, metadata: {name: default}, spec: {template: {spec: {nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}, requirements: []}}, disruption: {consolidateAfter: 30s}}}
  - {apiVersion: apps/v1, kind: Deployment, metadata: {name: w0}, spec: {replicas: 9, selector: {matchLabels: {app: w0}}, template: {metadata: {labels: {app: w0}}, spec: {containers: [{name: c, image: x, resources: {requests: {cpu: '250m', memory: 4Gi}}}]}}}}
  - {apiVersion: apps/v1, kind: Deployment, metadata: {name: w1}, spec: {replicas: 6, selector: {matchLabels: {app: w1}}, template: {metadata: {labels: {app: w1}}, spec: {containers: [{name: c, image: x, resources: {requests: {cpu: '1', memory: 512Mi}}}]}}}}
  - {apiVersion: apps/v1, kind: Deployment, metadata: {name: w2}, spec: {replicas: 6, selector: {matchLabels: {app: w2}}, template: {metadata: {labels: {app: w2}}, spec: {containers: [{name: c, image: x, resources: {requests: {cpu: '250m', memory: 2Gi}}}]}}}}
  - {apiVersion: apps/v1, kind: Deployment, metadata: {name: w3}, spec: {replicas: 6, selector: {matchLabels: {app: w3}}, template: {metadata: {labels: {app: w3}}, spec: {containers: [{name: c, image: x, resources: {requests: {cpu: '250m', memory: 512Mi}}}]}}}}
pools: {capacityTypes: [on-demand], only: {node.kubernetes.io/instance-type: [c6a.large, c6a.xlarge, c6a.2xlarge, m6a.large, m6a.xlarge]}}
timeline:
  - wait: {until: running}
  - scale: {name: w1, replicas: 3}
  - scale: {name: w2, replicas: 3}
  - wait: {for: 45m}
expect: {pending: 0, evictions: {min: 1}, noEvents: [{text: cancelled}]}

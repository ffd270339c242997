version: 1
description: One of 4 replicas leaves at a time, although a DaemonSet with 13 pods has the Deployment's name.
nodes: {podStartTime: 30s}
manifests:
  - {apiVersion: karpenter.sh/v1, kind: NodePool, metadata: {name: default}, spec: {template: {spec: {nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}, requirements: [{key: node.kubernetes.io/instance-type, operator: In, values: [c6a.large]}, {key: karpenter.sh/capacity-type, operator: In, values: [on-demand]}]}}, disruption: {consolidateAfter: Never, budgets: [{nodes: '1'}]}}}
  - {apiVersion: karpenter.k8s.aws/v1, kind: EC2NodeClass, metadata: {name: default}, spec: {instanceProfile: bench-node, amiSelectorTerms: [{alias: al2023@latest}], subnetSelectorTerms: [{tags: {karpenter.sh/discovery: bench}}], securityGroupSelectorTerms: [{tags: {karpenter.sh/discovery: bench}}]}}
  - {apiVersion: apps/v1, kind: Deployment, metadata: {name: web, namespace: default}, spec: {replicas: 4, selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: c, image: x, resources: {requests: {cpu: 100m, memory: 128Mi}}}], nodeSelector: {karpenter.sh/nodepool: default}}}}}
  - {apiVersion: karpenter.sh/v1, kind: NodePool, metadata: {name: other}, spec: {template: {spec: {nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}, requirements: [{key: node.kubernetes.io/instance-type, operator: In, values: [c6a.large]}, {key: karpenter.sh/capacity-type, operator: In, values: [on-demand]}]}}, disruption: {consolidateAfter: 30s}}}
  - {apiVersion: apps/v1, kind: DaemonSet, metadata: {name: web}, spec: {selector: {matchLabels: {app: agent}}, template: {metadata: {labels: {app: agent}}, spec: {containers: [{name: c, image: x, resources: {requests: {cpu: 10m, memory: 16Mi}}}]}}}}
  - {apiVersion: apps/v1, kind: Deployment, metadata: {name: fill, namespace: default}, spec: {replicas: 12, selector: {matchLabels: {app: fill}}, template: {metadata: {labels: {app: fill}}, spec: {containers: [{name: c, image: x, resources: {requests: {cpu: 1500m, memory: 1Gi}}}], nodeSelector: {karpenter.sh/nodepool: other}}}}}
timeline:
  - {wait: {until: running}}
  - {wait: {for: 2m}}
  - {measure: true}
  - {patch: {kind: NodePool, name: default, merge: {spec: {template: {metadata: {labels: {rev: "2"}}}}}}}
  - {wait: {for: 30m}}
expect: {evictions: 4, lowestReadyShare: {min: 0.75}}

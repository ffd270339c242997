version: 1
description: Consolidation has failed for an hour. With capacity back, drift is acted on at once.
manifests:
  - {apiVersion: karpenter.sh/v1, kind: NodePool, metadata: {name: default}, spec: {template: {spec: {nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}, requirements: [{key: node.kubernetes.io/instance-type, operator: In, values: [c6a.large, c6a.xlarge]}, {key: karpenter.sh/capacity-type, operator: In, values: [on-demand]}]}}, disruption: {consolidateAfter: 30s}}}
  - {apiVersion: karpenter.k8s.aws/v1, kind: EC2NodeClass, metadata: {name: default}, spec: {instanceProfile: bench-node, amiSelectorTerms: [{alias: al2023@latest}], subnetSelectorTerms: [{tags: {karpenter.sh/discovery: bench}}], securityGroupSelectorTerms: [{tags: {karpenter.sh/discovery: bench}}]}}
  - {apiVersion: apps/v1, kind: Deployment, metadata: {name: small, namespace: default}, spec: {replicas: 1, selector: {matchLabels: {app: small}}, template: {metadata: {labels: {app: small}}, spec: {containers: [{name: c, image: x, resources: {requests: {cpu: 2500m, memory: 256Mi}}}]}}}}
  - {apiVersion: apps/v1, kind: Deployment, metadata: {name: web, namespace: default}, spec: {replicas: 4, selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: c, image: x, resources: {requests: {cpu: 170m, memory: 256Mi}}}]}}}}
timeline:
  - {wait: {until: running}}
  - {shortage: {instanceTypes: [c6a.large]}}
  - {scale: {name: small, replicas: 0}}
  - {wait: {for: 65m}}
  - {recover: true}
  - {measure: true}
  - {patch: {kind: NodePool, name: default, merge: {spec: {template: {metadata: {labels: {rev: "2"}}}}}}}
  - {wait: {for: 5m}}
  - {expect: {removals: 1}}

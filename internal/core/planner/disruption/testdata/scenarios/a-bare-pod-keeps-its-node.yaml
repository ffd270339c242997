version: 1
description: A pod that nothing will recreate is not deleted to save money, and no node is bought for it.
manifests:
  - {apiVersion: karpenter.sh/v1, kind: NodePool, metadata: {name: default}, spec: {template: {spec: {nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}, requirements: [{key: karpenter.k8s.aws/instance-category, operator: In, values: [c, m, r]}, {key: karpenter.k8s.aws/instance-generation, operator: Gt, values: ['4']}, {key: kubernetes.io/arch, operator: In, values: [amd64]}, {key: karpenter.sh/capacity-type, operator: In, values: [on-demand]}]}}, disruption: {consolidateAfter: 30s}}}
  - {apiVersion: karpenter.k8s.aws/v1, kind: EC2NodeClass, metadata: {name: default}, spec: {instanceProfile: bench-node, amiSelectorTerms: [{alias: al2023@latest}], subnetSelectorTerms: [{tags: {karpenter.sh/discovery: bench}}], securityGroupSelectorTerms: [{tags: {karpenter.sh/discovery: bench}}]}}
  - {apiVersion: v1, kind: Pod, metadata: {name: notebook}, spec: {containers: [{name: c, image: x, resources: {requests: {cpu: 500m, memory: 512Mi}}}]}}
  - {apiVersion: apps/v1, kind: Deployment, metadata: {name: tmp, namespace: default}, spec: {replicas: 1, selector: {matchLabels: {app: tmp}}, template: {metadata: {labels: {app: tmp}}, spec: {containers: [{name: c, image: x, resources: {requests: {cpu: '1', memory: 512Mi}}}]}}}}
timeline:
  - {wait: {until: running}}
  - {measure: true}
  - {scale: {name: tmp, replicas: 0}}
  - {wait: {for: 30m}}
expect: {running: 1, evictions: 0, launches: 0, events: [{kind: Node, reason: Unconsolidatable, text: pod default/notebook has no controller}]}

version: 1
description: Nodes of one type are 95% full. Their gaps add up to a node, but hold no pod.
manifests: [cluster.yaml, apps.yaml]
pools: {only: {node.kubernetes.io/instance-type: [t3.2xlarge], karpenter.k8s.aws/instance-category: [t], karpenter.k8s.aws/instance-generation: ['3']}, consolidateAfter: 30m}
timeline:
  - patch: {kind: NodePool, name: default, merge: {spec: {disruption: {budgets: [{nodes: "1"}]}}}}
  - scale: {name: zonal, replicas: 54}
  - wait: {until: running}
  - expect: {instances: 18}
  - measure: true
  - wait: {for: 3h}
expect:
  launches: 0
  removals: 0
  evictions: 0
  events:
    - {reason: Unconsolidatable, text: 94% used}

version: 1
description: The budget closes while a replacement boots. The taint is lifted, the replacement goes, and no pod moves.
manifests: [cluster.yaml, apps.yaml]
pools: {only: {node.kubernetes.io/instance-type: [c6a.large, c6a.xlarge]}}
nodes: {bootTime: 3m}
timeline:
  - scale: {name: small, replicas: 20}
  - wait: {until: running}
  - measure: true
  - scale: {name: small, replicas: 8}
  - expect: {within: 10m, launches: 1}
  - patch: {kind: NodePool, name: default, merge: {spec: {disruption: {budgets: [{nodes: "0"}]}}}}
  - wait: {for: 1m}
expect:
  instanceTypes: [c6a.xlarge]
  instances: 1
  evictions: 0
  noTaints: true
  events:
    - {reason: DisruptionBlocked, text: 'Removal cancelled: the budget {nodes: "0"}'}

version: 1
description: An operator closes the budget in the middle of a slow drift. No further pod moves until it opens again.
manifests: [cluster.yaml, apps.yaml]
pools: {only: {node.kubernetes.io/instance-type: [c6a.xlarge]}}
nodes: {podStartTime: 1m}
timeline:
  - scale: {name: core, replicas: 4}
  - wait: {until: running}
  - patch: {kind: NodePool, name: default, merge: {spec: {template: {metadata: {labels: {generation: second}}}}}}
  - expect: {within: 5m, evictions: 2}
  - patch: {kind: NodePool, name: default, merge: {spec: {disruption: {budgets: [{nodes: "0"}]}}}}
  - {after: 1h, expect: {evictions: 2, running: 4, noTaints: true}}
  - patch: {kind: NodePool, name: default, merge: {spec: {disruption: {budgets: [{nodes: "1"}]}}}}
  - wait: {for: 10m}
expect: {evictions: 4, mostEvictionsOfOnePod: 1, launches: 2, instances: 1}

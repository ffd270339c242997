version: 1
description: The budgets open for 5 minutes of each hour. Between the windows there is no taint and no idle node.
manifests: [cluster.yaml, apps.yaml]
pools: {only: {node.kubernetes.io/instance-type: [c6a.xlarge]}}
nodes: {bootTime: 45s, podStartTime: 3m}
timeline:
  - patch: {kind: NodePool, name: default, merge: {spec: {disruption: {budgets: [{nodes: 20%}, {nodes: "0", schedule: "@hourly", duration: 55m}]}}}}
  - scale: {name: holder, replicas: 10}
  - wait: {until: running}
  - scale: {name: core, replicas: 20}
  - wait: {until: running}
  - scale: {name: holder, replicas: 0}
  - {at: 50m, expect: {removals: 0, noTaints: true}}
  - {at: 61m, expect: {instances: 8, noTaints: true}}
  - measure: true
  - {at: 53m, expect: {removals: 0, evictions: 0, noTaints: true}}
  - wait: {for: 3h}
expect: {instances: 5, launches: 0, removals: 3, noTaints: true, noLeaks: true}

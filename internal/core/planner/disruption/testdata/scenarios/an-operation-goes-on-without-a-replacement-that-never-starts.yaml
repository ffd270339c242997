version: 1
description: Two nodes drift, and one of their replacements keeps its startup taint. The other is not given up with it.
manifests: [cluster.yaml, apps.yaml]
pools: {only: {node.kubernetes.io/instance-type: [c6a.xlarge]}}
nodes: {faults: [{never: loseStartupTaints, first: 3}]}
timeline:
  - patch: {kind: NodePool, name: default, merge: {spec: {disruption: {budgets: [{nodes: 100%}]}}}}
  - scale: {name: core, replicas: 8}
  - wait: {until: running}
  - measure: true
  - patch: {kind: NodePool, name: default, merge: {spec: {template: {spec: {startupTaints: [{key: agent, effect: NoSchedule}]}}}}}
  - wait: {for: 25m}
expect: {launches: 3, evictions: 8, instances: 2, noTaints: true}

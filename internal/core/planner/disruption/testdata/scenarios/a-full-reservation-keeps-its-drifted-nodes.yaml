version: 1
description: Without TerminateFirstDrift no node goes before it has a replacement.
manifests: [cluster.yaml, apps.yaml]
capacityReservations: [{type: c6a.large, zone: us-east-1a, count: 3}]
pools: {capacityTypes: [reserved]}
controller: {env: {FEATURE_GATES: "TerminateFirstRepair=true,NodeRepair=true"}}
timeline:
  - patch: {kind: EC2NodeClass, merge: {spec: {capacityReservationSelectorTerms: [{id: cr-1}]}}}
  - patch: {kind: NodePool, name: default, merge: {spec: {disruption: {budgets: [{nodes: "1"}]}}}}
  - scale: {name: holder, replicas: 3}
  - expect: {within: 5m, running: 3, nodes: 3}
  - measure: true
  - patch: {kind: NodePool, name: default, merge: {spec: {template: {metadata: {labels: {rev: two}}}}}}
  - wait: {for: 30m}
expect: {removals: 0, running: 3, noTaints: true, events: [{kind: Node, text: cr-1}]}

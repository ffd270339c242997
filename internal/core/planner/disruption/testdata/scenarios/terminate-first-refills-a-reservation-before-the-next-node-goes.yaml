version: 1
description: With a budget of one node and no PDB, never more than one of three pods is down.
manifests: [cluster.yaml, apps.yaml]
capacityReservations: [{type: c6a.large, zone: us-east-1a, count: 3}]
pools: {capacityTypes: [reserved]}
controller: {env: {FEATURE_GATES: "TerminateFirstDrift=true"}}
timeline:
  - patch: {kind: EC2NodeClass, merge: {spec: {capacityReservationSelectorTerms: [{id: cr-1}]}}}
  - patch: {kind: NodePool, name: default, merge: {spec: {disruption: {budgets: [{nodes: "1"}]}}}}
  - scale: {name: holder, replicas: 3}
  - expect: {within: 5m, running: 3, nodes: 3}
  - measure: true
  - patch: {kind: NodePool, name: default, merge: {spec: {template: {metadata: {labels: {rev: two}}}}}}
  - wait: {for: 30m}
expect: {launches: 3, removals: 3, running: 3, peakInstances: 3, evictionsByCause: {Drifted: 3}, lowestReadyShare: {min: 0.66}, noLeaks: true}

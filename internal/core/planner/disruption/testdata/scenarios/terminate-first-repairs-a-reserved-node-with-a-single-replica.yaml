version: 1
description: The successor can start only once the node is gone, so the surge gives up at once.
manifests: [cluster.yaml, apps.yaml]
capacityReservations: [{type: c6a.large, zone: us-east-1a, count: 1}]
pools: {capacityTypes: [reserved]}
controller: {env: {FEATURE_GATES: "TerminateFirstRepair=true,NodeRepair=true"}}
timeline:
  - patch: {kind: EC2NodeClass, merge: {spec: {capacityReservationSelectorTerms: [{id: cr-1}]}}}
  - patch: {kind: NodePool, name: default, merge: {spec: {disruption: {budgets: [{nodes: "1"}]}}}}
  - scale: {name: holder, replicas: 1}
  - expect: {within: 5m, running: 1, nodes: 1}
  - measure: true
  - patch:
      kind: Node
      count: 1
      status: true
      json: [{op: add, path: /status/conditions/-, value: {type: KernelReady, status: "False", reason: Broken}}]
  - {at: 34m, expect: {launches: 1, removals: 1, running: 1, peakInstances: 1, evictionsByCause: {Unhealthy: 1}}}

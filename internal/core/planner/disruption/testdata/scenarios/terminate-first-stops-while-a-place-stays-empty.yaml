version: 1
description: EC2 launches nothing for an hour, so no second node goes until it does.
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
  - outage: {calls: ["ec2:CreateFleet"], error: serverError}
  - patch: {kind: NodePool, name: default, merge: {spec: {template: {metadata: {labels: {rev: two}}}}}}
  - wait: {for: 1h}
  - expect: {removals: 1, running: 2}
  - recover: true
  - wait: {for: 45m}
expect: {removals: 3, running: 3, lowestReadyShare: {min: 0.66}}

version: 1
description: The only node runs two pods, and both must be down at once.
manifests: [cluster.yaml, apps.yaml]
capacityReservations: [{type: c6a.large, zone: us-east-1a, count: 1}]
pools: {capacityTypes: [reserved]}
controller: {env: {FEATURE_GATES: "TerminateFirstDrift=true"}}
timeline:
  - patch: {kind: EC2NodeClass, merge: {spec: {capacityReservationSelectorTerms: [{id: cr-1}]}}}
  - patch: {kind: NodePool, name: default, merge: {spec: {disruption: {budgets: [{nodes: "1"}]}}}}
  - scale: {name: small, replicas: 2}
  - expect: {within: 5m, running: 2, nodes: 1}
  - measure: true
  - apply:
      - {apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: small}, spec: {maxUnavailable: 1, selector: {matchLabels: {app: small}}}}
  - patch: {kind: NodePool, name: default, merge: {spec: {template: {metadata: {labels: {rev: two}}}}}}
  - wait: {for: 20m}
  - expect: {evictions: 0, running: 2, noTaints: true, events: [{reason: DisruptionBlocked, text: PDB default/small}]}
  - patch: {kind: PodDisruptionBudget, name: small, merge: {spec: {maxUnavailable: 2}}}
  - wait: {for: 10m}
expect: {launches: 1, removals: 1, running: 2}

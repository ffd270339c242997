version: 1
description: A node that is not Ready leaves no budget for its removal as empty, but does for its repair.
manifests: [cluster.yaml, apps.yaml]
pools: {only: {node.kubernetes.io/instance-type: [c6a.large]}}
controller: {env: {FEATURE_GATES: NodeRepair=true}}
timeline:
  - patch: {kind: NodePool, name: default, merge: {spec: {disruption: {budgets: [{nodes: "1"}]}}}}
  - scale: {name: holder, replicas: 3}
  - expect: {within: 3m, running: 3, nodes: 3, largestZoneShare: {max: 0.34}}
  - measure: true
  - zoneFailure: {zone: us-east-1a}
  - {at: 29m, expect: {running: 3, nodes: 4, noEvents: [{reason: DisruptionTerminating}]}}
  - wait: {for: 15m}
expect: {running: 3, nodes: 3, events: [{reason: DisruptionTerminating, text: Unhealthy}]}

version: 1
description: By day, empty and drifted nodes go one at a time and underused ones stay. At night they go too.
manifests: [cluster.yaml, apps.yaml]
pools: {only: {node.kubernetes.io/instance-type: [c6a.xlarge]}}
timeline:
  - patch: {kind: NodePool, name: default, merge: {spec: {disruption: {budgets: [{nodes: "2"}, {nodes: "1", reasons: [Empty, Drifted], schedule: "0 7 * * *", duration: 20h}, {nodes: "0", reasons: [Underutilized], schedule: "0 7 * * *", duration: 20h}]}}}}
  - wait: {for: 12h}
  - scale: {name: holder, replicas: 8}
  - wait: {until: running}
  - scale: {name: core, replicas: 4}
  - wait: {until: running}
  - measure: true
  - scale: {name: holder, replicas: 0}
  - after: 30m
    expect:
      instances: 4
      evictions: 0
      events: [{reason: DisruptionBlocked, text: '{nodes: "0", reasons: [Underutilized], schedule: "0 7 * * *", duration: 20h}'}]
  - {at: 14h58m, expect: {instances: 4}}
  - {at: 15h15m, expect: {instances: 1}}
  - scale: {name: core, replicas: 12}
  - {at: 24h, measure: true}
  - patch: {kind: NodePool, name: default, merge: {spec: {template: {metadata: {labels: {generation: second}}}}}}
  - wait: {for: 30m}
expect:
  launches: 3
  removals: 3
  evictions: 12
  peakInstances: 4
  events:
    - {reason: DisruptionBlocked, text: allows 1 node at a time for Drifted}

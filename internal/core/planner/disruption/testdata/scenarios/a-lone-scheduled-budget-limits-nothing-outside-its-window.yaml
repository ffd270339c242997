version: 1
description: The only budget holds at weekends. On a Monday nothing limits consolidation, and a warning gives the budgets that would.
manifests: [cluster.yaml, apps.yaml]
pools: {only: {node.kubernetes.io/instance-type: [c6a.xlarge]}}
timeline:
  - patch: {kind: NodePool, name: default, merge: {spec: {disruption: {budgets: [{nodes: 20%, reasons: [Underutilized], schedule: "30 18 * * 6,0", duration: 7h}]}}}}
  - wait: {for: 2h}
  - scale: {name: holder, replicas: 8}
  - wait: {until: running}
  - scale: {name: core, replicas: 8}
  - wait: {until: running}
  - scale: {name: holder, replicas: 0}
  - wait: {for: 4m}
expect:
  instances: 2
  events:
    - kind: NodePool
      reason: BudgetGap
      text: '{nodes: "0", reasons: [Underutilized], schedule: "30 1 * * 1", duration: 137h}'

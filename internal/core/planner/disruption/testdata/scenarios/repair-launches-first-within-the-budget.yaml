version: 1
description: Two nodes are unhealthy. A budget without reasons holds both, and then one for Unhealthy lets one go at a time.
manifests: [cluster.yaml, apps.yaml]
pools: {only: {node.kubernetes.io/instance-type: [c6a.large]}}
controller: {env: {FEATURE_GATES: NodeRepair=true}}
timeline:
  - scale: {name: holder, replicas: 10}
  - expect: {within: 3m, running: 10, nodes: 10}
  - measure: true
  - patch: {kind: NodePool, name: default, merge: {spec: {disruption: {budgets: [{nodes: "0"}]}}}}
  - patch:
      kind: Node
      count: 2
      status: true
      json: [{op: add, path: /status/conditions/-, value: {type: KernelReady, status: "False", reason: Broken}}]
  - wait: {for: 45m}
  - expect: {launches: 0, removals: 0, events: [{reason: DisruptionBlocked, text: for Unhealthy}]}
  - patch: {kind: NodePool, name: default, merge: {spec: {disruption: {budgets: [{nodes: "1", reasons: [Unhealthy]}, {nodes: "0", reasons: [Drifted, Empty, Underutilized]}]}}}}
  - wait: {for: 10m}
expect: {launches: 2, removals: 2, peakInstances: 11, running: 10, evictionsByCause: {Unhealthy: 2}, longestPendingSeconds: {max: 2}, noTaints: true, noLeaks: true}

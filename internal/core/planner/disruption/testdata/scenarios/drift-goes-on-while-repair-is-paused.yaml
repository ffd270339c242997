version: 1
description: A bad template has made every node unhealthy, which pauses repair. Changing it back still replaces them.
manifests: [cluster.yaml, apps.yaml]
pools: {only: {node.kubernetes.io/instance-type: [c6a.large]}}
controller: {env: {FEATURE_GATES: NodeRepair=true}}
timeline:
  - scale: {name: holder, replicas: 4}
  - expect: {within: 3m, running: 4, nodes: 4}
  - measure: true
  - patch:
      kind: Node
      status: true
      json: [{op: add, path: /status/conditions/-, value: {type: KernelReady, status: "False", reason: Broken}}]
  - wait: {for: 35m}
  - expect: {removals: 0, events: [{reason: NodeRepairBlocked}]}
  - scale: {name: holder, replicas: 3}
  - expect: {within: 5m, nodes: 3}
  - patch: {kind: NodePool, name: default, merge: {spec: {template: {metadata: {labels: {rev: two}}}}}}
  - wait: {for: 15m}
expect: {launches: 3, removals: 4, running: 3, noTaints: true}

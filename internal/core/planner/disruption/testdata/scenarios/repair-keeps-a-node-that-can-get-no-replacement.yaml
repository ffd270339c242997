version: 1
description: EC2 has no capacity, so the unhealthy node keeps its pod until it has.
manifests: [cluster.yaml, apps.yaml]
pools: {only: {node.kubernetes.io/instance-type: [c6a.large]}}
controller: {env: {FEATURE_GATES: NodeRepair=true}}
timeline:
  - scale: {name: holder, replicas: 10}
  - expect: {within: 3m, running: 10, nodes: 10}
  - measure: true
  - shortage: {capacityType: on-demand}
  - patch:
      kind: Node
      count: 1
      status: true
      json: [{op: add, path: /status/conditions/-, value: {type: KernelReady, status: "False", reason: Broken}}]
  - wait: {for: 50m}
  - expect: {removals: 0, evictions: 0, running: 10}
  - recover: true
  - wait: {for: 35m}
expect: {launches: 1, removals: 1, running: 10, noTaints: true}

version: 1
description: Once the faults are over, every pod runs and nothing is left behind.
timeline:
  - scale: {name: small, replicas: 10}
  - scale: {name: core, replicas: 3}
  - scale: {name: solo, replicas: 2}
  - expect: {within: 6m, running: 15, pending: 0, noLeaks: true, lostPods: 0}
  # A leaving node rightly keeps its marks until its move is due. Under WhenEmpty, any mark is a leftover.
  - patch: {kind: NodePool, name: default, merge: {spec: {disruption: {consolidationPolicy: WhenEmpty}}}}
  - expect: {within: 6m, running: 15, noTaints: true, steeredPods: 0}
  - scale: {replicas: 0}
expect: {within: 6m, instances: 0, nodes: 0, nodeClaims: 0}

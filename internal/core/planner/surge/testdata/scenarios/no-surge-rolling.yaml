version: 1
description: The last ready pod of a roll-out waits for the new one, which makes a surge needless.
manifests: [cluster.yaml, apps.yaml]
pools: {consolidationPolicy: WhenEmpty}
nodes: {bootTime: 40s, podStartTime: 20s}
timeline:
  - scale: {name: filler, replicas: 0}
  - wait: {until: running}
  - measure: true
  - slowPods: {startTime: 3m}
  - rollout: {name: one}
  - delete: {kind: Node, count: 1}
  - wait: {for: 10m}
expect: {surges: 0, running: 1, nodes: 1, lowestReadyShare: 1, noLeaks: true, noTaints: true}

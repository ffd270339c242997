version: 1
description: Its drain waits for the successors.
manifests: [cluster.yaml, apps.yaml]
nodes: {bootTime: 40s, podStartTime: 20s}
timeline:
  - wait: {until: running}
  - measure: true
  - delete: {kind: Node, count: 1}
  - wait: {for: 3m}
expect: {surges: 2, evictions: 2, launches: 1, removals: 1, lowestReadyShare: 1, noLeaks: true, noTaints: true}

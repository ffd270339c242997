version: 1
description: The successors are ready within the two minutes of a spot notice.
manifests: [cluster.yaml, apps.yaml]
pools: {capacityTypes: [spot]}
nodes: {bootTime: 40s, podStartTime: 20s}
timeline:
  - wait: {until: running}
  - measure: true
  - interrupt: {}
  - wait: {for: 5m}
expect: {surges: 2, evictions: 2, lostPods: 0, launches: 1, lowestReadyShare: 1, noLeaks: true, noTaints: true}

version: 1
description: The only replica moves to a smaller node, and is never down.
manifests: [cluster.yaml, apps.yaml]
nodes: {bootTime: 40s, podStartTime: 20s}
timeline:
  - wait: {until: running}
  - measure: true
  - scale: {name: filler, replicas: 0}
  - wait: {for: 30m}
expect: {surges: 1, evictionsByCause: {Underutilized: 1}, mostEvictionsOfOnePod: 1, removals: 1, lowestReadyShare: 1, noLeaks: true, noTaints: true}

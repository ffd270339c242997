version: 1
description: One of the replicas serves until a successor is ready, and the others go at once.
manifests: [cluster.yaml, apps.yaml]
pools: {maxVCPUs: 2}
nodes: {bootTime: 40s, podStartTime: 20s}
timeline:
  - scale: {name: filler, replicas: 0}
  - scale: {name: one, replicas: 4}
  - wait: {until: running}
  - measure: true
  - delete: {kind: Node}
  - wait: {for: 3m}
expect: {surges: 1, evictions: 4, running: 4, lowestReadyShare: {min: 0.25}, noLeaks: true}

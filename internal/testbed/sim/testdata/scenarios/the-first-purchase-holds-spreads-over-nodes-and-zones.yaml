version: 1
description: Hard and soft spreads arrive together. They share a few nodes, which consolidation leaves as they are.
manifests: [../../../../../examples/workloads/cluster.yaml, ../spreading.yaml]
nodes: {bootTime: 45s}
timeline:
  - scale: {name: over-nodes, replicas: 31}
  - scale: {name: over-both, replicas: 14}
  - scale: {name: shy, replicas: 25}
  - wait: {for: 1h}
expect: {running: 70, launches: {min: 3, max: 9}, removals: 0, evictions: 0, longestPendingSeconds: {max: 60}, noTaints: true}

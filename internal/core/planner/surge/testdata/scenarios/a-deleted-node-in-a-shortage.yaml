version: 1
description: The pods serve on until EC2 has a node for their successors.
manifests: [cluster.yaml, apps.yaml]
pools: {only: {node.kubernetes.io/instance-type: [c6a.large]}}
nodes: {bootTime: 40s, podStartTime: 20s}
timeline:
  - wait: {until: running}
  - measure: true
  - {shortage: {}, for: 8m}
  - delete: {kind: Node, count: 1}
  - wait: {for: 15m}
expect: {surges: 2, evictions: 2, removals: 1, lowestReadyShare: 1, noLeaks: true, noTaints: true}

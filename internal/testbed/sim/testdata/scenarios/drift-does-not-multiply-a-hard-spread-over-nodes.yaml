version: 1
description: >-
  The scheduler counts an emptied node until it is gone, so a node's last pods cannot be bound before then.
  They wait for that, and get no empty node each.
manifests: [../../../../../examples/workloads/cluster.yaml, ../spreading.yaml]
pools: {only: {node.kubernetes.io/instance-type: [m6a.2xlarge]}}
nodes: {bootTime: 45s}
timeline:
  - scale: {name: over-nodes, replicas: 20}
  - wait: {for: 30m}
  - expect: {running: 20, launches: 3}
  - measure: true
  - patch: {kind: NodePool, name: default, merge: {spec: {template: {metadata: {labels: {rev: "2"}}}}}}
  - wait: {for: 1h}
expect: {running: 20, launches: {min: 3, max: 4}, evictions: 20, lowestReadyShare: {min: 0.75}, longestPendingSeconds: {max: 45}}

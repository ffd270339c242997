version: 1
description: A closed node would count as one with no replica, and every other could then hold only one. So it stays open.
manifests: [../../../../../examples/workloads/cluster.yaml, ../spreading.yaml]
pools: {capacityTypes: [spot], only: {node.kubernetes.io/instance-type: [c6a.xlarge]}}
timeline:
  - scale: {name: over-nodes, replicas: 24}
  - wait: {until: running}
  - wait: {for: 2m}
  - measure: true
  - recommendRebalance: {count: 1}
  - wait: {for: 1m}
  - rollout: {name: over-nodes}
  - wait: {for: 10m}
expect: {running: 24, launches: {max: 1}}

version: 1
description: A ready pool with no nodes.
manifests: [../../../../examples/workloads/cluster.yaml, ../manifests/apps.yaml]
nodes: {bootTime: 1s}
timeline:
  - wait: {until: poolsReady, timeout: 6m}

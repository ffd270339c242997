version: 1
description: 461 pods get their nodes, and after scaling to zero no instance is left.
manifests: [../workloads/cluster.yaml]
pools: {consolidateAfter: 10s}
timeline:
  - wait: {until: poolsReady, timeout: 2m}
  - apply: [../workloads/web.yaml]
  - wait: {until: running, timeout: 5m}
  - expect: {running: 461, instances: {min: 1}}
  - report: all pods running
  - scale: {replicas: 0}
expect: {within: 5m, instances: 0, nodes: 0, nodeClaims: 0}

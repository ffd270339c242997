version: 1
description: 3,992 pods arrive at once, and the fleet settles.
manifests: [../workloads/cluster.yaml]
timeline:
  - wait: {until: poolsReady, timeout: 2m}
  - measure: true
  - apply: [../workloads/large.yaml]
  - wait: {until: running}
  - report: all pods running
  - wait: {until: settled, timeout: 6m, optional: true}
expect: {within: 2m, running: 3992, noLeaks: true}

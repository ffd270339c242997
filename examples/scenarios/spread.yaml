version: 1
description: 534 pods with zone and host spread rules arrive at once, and the fleet settles.
manifests: [../workloads/cluster.yaml]
timeline:
  - wait: {until: poolsReady, timeout: 2m}
  - measure: true
  - apply: [../workloads/spread.yaml]
  - wait: {until: running}
  - report: all pods running
  - wait: {until: settled, timeout: 6m, optional: true}
expect: {within: 2m, running: 534, noLeaks: true}

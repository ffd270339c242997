version: 1
description: 1,088 large batch pods arrive at once, and the fleet settles.
manifests: [../workloads/cluster.yaml]
timeline:
  - wait: {until: poolsReady, timeout: 2m}
  - measure: true
  - apply: [../workloads/batch.yaml]
  - wait: {until: running}
  - report: all pods running
  - wait: {until: settled, timeout: 6m, optional: true}
expect: {within: 2m, running: 1088, noLeaks: true}

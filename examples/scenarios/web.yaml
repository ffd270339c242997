version: 1
description: 461 pods of web services arrive at once, and the fleet settles.
manifests: [../workloads/cluster.yaml]
timeline:
  - wait: {until: poolsReady, timeout: 2m}
  - measure: true
  - apply: [../workloads/web.yaml]
  - wait: {until: running}
  - report: all pods running
  - wait: {until: settled, timeout: 6m, optional: true}
expect: {within: 2m, running: 461, noLeaks: true}

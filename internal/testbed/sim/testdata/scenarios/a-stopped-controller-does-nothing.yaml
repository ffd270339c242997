version: 1
description: Pods wait while the controller is down, and an interruption that nobody hears takes its node's pods along.
manifests: [../../../../../examples/workloads/cluster.yaml]
pools: {maxVCPUs: 32, capacityTypes: [spot]}
timeline:
  - apply: [../../../../../examples/workloads/web.yaml]
  - wait: {until: running}
  - measure: true
  - stopController: {}
  - interrupt: {}
  - {after: 10m, expect: {launches: 0, removals: 1, evictions: 0, lostPods: {min: 1}, pending: {min: 1}}}
  - recover: true
expect: {within: 2m, running: 461, noLeaks: true}

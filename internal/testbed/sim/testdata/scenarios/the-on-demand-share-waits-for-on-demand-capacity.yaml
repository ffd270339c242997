version: 1
description: Pods run on spot at once, and the share is restored only when EC2 has on-demand capacity again.
manifests: [../../../../../examples/workloads/cluster.yaml]
pools: {maxVCPUs: 8, capacityTypes: [spot, on-demand], annotations: {dovetail.sh/on-demand-share: 30%}}
timeline:
  - shortage: {capacityType: on-demand}
  - apply: [../manifests/app.yaml]
  - wait: {for: 1h}
  - expect: {running: 28, longestPendingSeconds: {max: 60}, onDemandShare: 0, removals: {max: 2}, evictions: 0}
  - recover: true
  - {after: 1h, measure: true}
  - wait: {for: 30m}
expect: {running: 28, launches: 0, evictions: 0, onDemandShare: {min: 0.27, max: 0.5}}

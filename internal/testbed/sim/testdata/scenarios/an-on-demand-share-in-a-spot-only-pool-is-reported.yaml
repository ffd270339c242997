version: 1
description: The pods run on spot, the pool gets a warning, and nothing is replaced.
manifests: [../../../../../examples/workloads/cluster.yaml, ../manifests/app.yaml]
pools: {maxVCPUs: 8, capacityTypes: [spot], annotations: {dovetail.sh/on-demand-share: 30%}}
timeline:
  - wait: {for: 1h}
expect: {running: 28, onDemandShare: 0, removals: 0, evictions: 0, events: [{kind: NodePool, reason: OnDemandShareUnmet}]}

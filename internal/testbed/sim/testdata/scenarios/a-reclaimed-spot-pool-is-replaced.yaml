version: 1
description: EC2 takes a whole spot pool back, and its pods move to other pools within the notice.
manifests: [../../../../../examples/workloads/cluster.yaml, ../../../../../examples/workloads/web.yaml]
pools: {maxVCPUs: 32, capacityTypes: [spot]}
nodes: {bootTime: 45s}
timeline:
  - wait: {until: running}
  - measure: true
  - reclaimSpotPool: {}
  - wait: {for: 3m}
expect: {running: 461, lostPods: 0, evictionsByCause: {Interrupted: {min: 1}}, noLeaks: true}

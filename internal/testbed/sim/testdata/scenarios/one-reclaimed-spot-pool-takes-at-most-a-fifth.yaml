version: 1
description: Over 30 spot nodes are spread over types and zones, before and after one spot pool is reclaimed.
manifests: [../../../../../examples/workloads/cluster.yaml, ../../../../../examples/workloads/web.yaml]
pools: {maxVCPUs: 8, capacityTypes: [spot]}
timeline:
  - wait: {until: running}
  - wait: {for: 5m}
  - expect: {nodes: {min: 30}, largestSpotPoolShare: {max: 0.2}}
  - measure: true
  - reclaimSpotPool: {}
  - wait: {for: 5m}
expect: {running: 461, lostPods: 0, evictionsByCause: {Interrupted: {min: 1, max: 115}}, largestSpotPoolShare: {max: 0.2}}

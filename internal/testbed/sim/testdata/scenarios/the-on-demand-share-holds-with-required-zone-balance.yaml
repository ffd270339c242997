version: 1
description: Neither rule undoes the other, even with informers that lag.
manifests: [../../../../../examples/workloads/cluster.yaml, ../manifests/app.yaml]
pools: {maxVCPUs: 8, capacityTypes: [spot, on-demand], annotations: {dovetail.sh/on-demand-share: 30%, dovetail.sh/zone-balance: Required}}
controller: {cacheLag: 3s}
timeline:
  - scale: {name: app, replicas: 84}
  - {after: 5m, expect: {running: 84, evictions: 0, onDemandShare: {min: 0.3, max: 0.36}}}
  - scale: {name: app, replicas: 42}
  - {after: 1h, measure: true}
  - wait: {for: 2h}
expect: {running: 42, launches: 0, evictions: 0, onDemandShare: {min: 0.27, max: 0.4}, largestZoneShare: {max: 0.45}}

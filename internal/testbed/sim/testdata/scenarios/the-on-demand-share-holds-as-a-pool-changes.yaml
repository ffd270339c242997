version: 1
description: The share holds at launch, after interruptions, a scale-down and a scale-up, and the pool comes to rest.
manifests: [../../../../../examples/workloads/cluster.yaml, ../manifests/app.yaml]
pools: {maxVCPUs: 8, capacityTypes: [spot, on-demand], annotations: {dovetail.sh/on-demand-share: 30%}}
timeline:
  - scale: {name: app, replicas: 140}
  - wait: {until: running}
  - expect: {onDemandShare: {min: 0.3, max: 0.36}}
  - {after: 10m, interrupt: {count: 6}}
  - {after: 10m, expect: {running: 140, onDemandShare: {min: 0.3, max: 0.36}}}
  - measure: true
  - scale: {name: app, replicas: 60}
  - {after: 1h, expect: {running: 60, nodes: {max: 11}, onDemandShare: {min: 0.3, max: 0.42}, meanOnDemandShare: {min: 0.3}, mostEvictionsOfOnePod: {max: 1}}}
  - scale: {name: app, replicas: 140}
  - {after: 3h, measure: true}
  - wait: {for: 1h}
expect: {running: 140, onDemandShare: {min: 0.3, max: 0.36}, launches: 0, evictions: 0, meanBillPerHour: {max: 3.45}}

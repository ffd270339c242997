version: 1
description: The annotation is added to a pool of spot nodes. A few are replaced, one at a time, and then none.
manifests: [../../../../../examples/workloads/cluster.yaml, ../manifests/app.yaml]
pools: {maxVCPUs: 8, capacityTypes: [spot, on-demand]}
nodes: {bootTime: 40s, podStartTime: 20s}
timeline:
  - scale: {name: app, replicas: 70}
  - patch: {kind: NodePool, name: default, merge: {spec: {disruption: {budgets: [{nodes: "1"}]}}}}
  - {at: 10m, expect: {running: 70, onDemandShare: 0}}
  - measure: true
  - patch: {kind: NodePool, name: default, merge: {metadata: {annotations: {dovetail.sh/on-demand-share: 30%}}}}
  - wait: {for: 1h}
  - expect: {launches: {max: 4}, evictionsByCause: {OnDemandShare: {min: 14, max: 28}}, mostEvictionsOfOnePod: 1, lowestDisruptionShare: {min: 0.9}}
  - measure: true
  - wait: {for: 2h}
expect: {running: 70, onDemandShare: {min: 0.27, max: 0.4}, launches: 0, evictions: 0, meanBillPerHour: {max: 1.95}}

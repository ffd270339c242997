version: 1
description: Nothing moves before the end of the term, and then one node at a time.
manifests:
  - ../../../../../examples/workloads/cluster.yaml
  - ../manifests/app.yaml
  - apiVersion: v1
    kind: ConfigMap
    metadata: {name: dovetail-commitments, namespace: kube-system}
    data:
      commitments.yaml: |
        version: 1
        savingsPlans: [{type: Compute, dollarsPerHour: 0.9, discount: 28%, ends: 2026-01-05T04:00:00Z}]
pools: {maxVCPUs: 8, capacityTypes: [spot, on-demand]}
nodes: {bootTime: 40s, podStartTime: 20s}
timeline:
  - patch: {kind: NodePool, name: default, merge: {spec: {disruption: {budgets: [{nodes: "1"}]}}}}
  - {at: 10m, measure: true}
  - {at: 3h45m, expect: {onDemandShare: 1, launches: 0, evictions: 0, meanBillPerHour: {max: 0.91}}}
  - {at: 5h, expect: {onDemandShare: 0, launches: {max: 6}, peakInstances: 5, mostEvictionsOfOnePod: 1, lowestDisruptionShare: {min: 0.75}}}
  - measure: true
  - wait: {for: 30m}
expect: {running: 28, launches: 0, evictions: 0, meanBillPerHour: {max: 0.45}}

version: 1
description: The load is steady, and consolidation has moved its pods once. That does not keep them on-demand, even after a restart.
manifests: [../../../../../examples/workloads/cluster.yaml, ../manifests/app.yaml]
pools: {maxVCPUs: 8, capacityTypes: [spot, on-demand]}
commitments:
  savingsPlans: [{type: Compute, dollarsPerHour: 0.88, discount: 28%, starts: 10m, ends: 4h}]
timeline:
  - {at: 10m, expect: {running: 28, onDemandShare: 0}}
  - apply:
      - apiVersion: v1
        kind: ConfigMap
        metadata: {name: dovetail-commitments, namespace: kube-system}
        data:
          commitments.yaml: |
            version: 1
            savingsPlans: [{type: Compute, dollarsPerHour: 0.88, discount: 28%, ends: 2026-01-05T04:00:00Z}]
  - {at: 1h, expect: {onDemandShare: 1, evictions: 28}}
  - restart: {kill: true}
  - {at: 5h, expect: {onDemandShare: 0, mostEvictionsOfOnePod: 2}}
  - measure: true
  - wait: {for: 30m}
expect: {running: 28, launches: 0, evictions: 0, meanBillPerHour: {max: 0.45}}

version: 1
description: A plan is smaller than any spot node. One node is split between it and spot, without SpotToSpotConsolidation.
manifests: [../../../../../examples/workloads/cluster.yaml, ../manifests/app.yaml]
pools: {capacityTypes: [spot, on-demand], maxVCPUs: 32}
commitments: {savingsPlans: [{type: Compute, dollarsPerHour: 0.5, discount: 28%}]}
timeline:
  - scale: {name: app, replicas: 93}
  - {after: 10m, expect: {running: 93, nodes: 3, onDemandShare: 0}}
  - apply:
      - apiVersion: v1
        kind: ConfigMap
        metadata: {name: dovetail-commitments, namespace: kube-system}
        data:
          commitments.yaml: |
            version: 1
            savingsPlans: [{type: Compute, dollarsPerHour: 0.5, discount: 28%}]
  - {after: 3h, measure: true}
  - wait: {for: 1h}
expect: {running: 93, evictions: 0, avoidablyUnusedShare: {max: 0.05}}

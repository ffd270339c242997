version: 1
description: An overlay that stands in for the plan does not make it seem to cover more.
manifests:
  - ../../../../../examples/workloads/cluster.yaml
  - ../manifests/app.yaml
  - apiVersion: karpenter.sh/v1alpha1
    kind: NodeOverlay
    metadata: {name: plan}
    spec:
      requirements: [{key: karpenter.sh/capacity-type, operator: In, values: [on-demand]}]
      priceAdjustment: -28%
  - apiVersion: v1
    kind: ConfigMap
    metadata: {name: dovetail-commitments, namespace: kube-system}
    data:
      commitments.yaml: |
        version: 1
        savingsPlans: [{type: Compute, dollarsPerHour: 2, discount: 28%}]
pools: {capacityTypes: [spot, on-demand]}
controller: {env: {FEATURE_GATES: NodeOverlay=true}}
timeline:
  - scale: {name: app, replicas: 200}
  - {after: 5m, measure: true}
  - wait: {for: 20m}
expect: {running: 200, avoidablyUnusedShare: {max: 0.05}, meanBillPerHour: {max: 3.8}}

version: 1
description: The plan pays for two of four nodes, and the others are spot.
manifests:
  - ../../../../../examples/workloads/cluster.yaml
  - ../manifests/app.yaml
  - apiVersion: v1
    kind: ConfigMap
    metadata: {name: dovetail-commitments, namespace: kube-system}
    data:
      commitments.yaml: |
        version: 1
        savingsPlans: [{type: Compute, dollarsPerHour: 0.44, discount: 28%}]
pools: {maxVCPUs: 8, capacityTypes: [spot, on-demand]}
timeline:
  - wait: {until: running}
  - expect: {onDemandShare: {min: 0.45, max: 0.6}}
  - measure: true
  - wait: {for: 30m}
expect: {launches: 0, evictions: 0, unusedCommitmentPerHour: {max: 0.01}, meanBillPerHour: {max: 0.68}, costRatio: {min: 1, max: 1.1}}

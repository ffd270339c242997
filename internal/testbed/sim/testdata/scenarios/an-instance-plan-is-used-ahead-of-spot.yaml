version: 1
description: The plan pays for two nodes of a family that is not the cheapest, and the others are spot.
manifests:
  - ../../../../../examples/workloads/cluster.yaml
  - ../manifests/app.yaml
  - apiVersion: v1
    kind: ConfigMap
    metadata: {name: dovetail-commitments, namespace: kube-system}
    data:
      commitments.yaml: |
        version: 1
        savingsPlans: [{type: EC2Instance, family: m6i, dollarsPerHour: 0.46, discount: 40%}]
pools: {maxVCPUs: 8, capacityTypes: [spot, on-demand]}
timeline:
  - wait: {until: running}
  - expect: {onDemandShare: {min: 0.45, max: 0.6}}
  - measure: true
  - wait: {for: 30m}
expect: {launches: 0, evictions: 0, unusedCommitmentPerHour: {max: 0.01}, meanBillPerHour: {max: 0.7}}

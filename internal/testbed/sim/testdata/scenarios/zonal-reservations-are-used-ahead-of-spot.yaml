version: 1
description: Two nodes have the reserved type and zone, and the others are spot.
manifests:
  - ../../../../../examples/workloads/cluster.yaml
  - ../manifests/app.yaml
  - apiVersion: v1
    kind: ConfigMap
    metadata: {name: dovetail-commitments, namespace: kube-system}
    data:
      commitments.yaml: |
        version: 1
        reservedInstances: [{instanceType: r6i.2xlarge, count: 2, dollarsPerHour: 0.3, zone: us-east-1b}]
pools: {maxVCPUs: 8, capacityTypes: [spot, on-demand]}
timeline:
  - wait: {until: running}
  - expect: {onDemandShare: {min: 0.45, max: 0.6}}
  - measure: true
  - wait: {for: 30m}
expect: {launches: 0, evictions: 0, unusedCommitmentPerHour: {max: 0.001}, meanBillPerHour: {max: 0.85}}

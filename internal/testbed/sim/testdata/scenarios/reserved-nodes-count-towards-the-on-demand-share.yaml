version: 1
description: The reservations make up two of the three on-demand nodes.
manifests:
  - ../../../../../examples/workloads/cluster.yaml
  - ../manifests/app.yaml
  - apiVersion: v1
    kind: ConfigMap
    metadata: {name: dovetail-commitments, namespace: kube-system}
    data:
      commitments.yaml: |
        version: 1
        reservedInstances: [{instanceType: r6i.2xlarge, count: 2, dollarsPerHour: 0.3}]
pools: {maxVCPUs: 8, capacityTypes: [spot, on-demand], annotations: {dovetail.sh/on-demand-share: 30%}}
timeline:
  - scale: {name: app, replicas: 70}
  - {after: 5m, expect: {running: 70, evictions: 0, onDemandShare: {min: 0.3, max: 0.36}}}
  - measure: true
  - wait: {for: 1h}
expect: {launches: 0, evictions: 0, unusedCommitmentPerHour: {max: 0.001}, meanBillPerHour: {max: 1.7}}

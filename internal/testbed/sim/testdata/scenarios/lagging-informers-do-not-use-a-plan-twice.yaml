version: 1
description: Pods come in waves that are closer together than the lag.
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
controller: {cacheLag: 3s}
timeline:
  - scale: {name: app, replicas: 0}
  - wait: {for: 1m}
  - {after: 2s, scale: {name: app, replicas: 14}}
  - {after: 2s, scale: {name: app, replicas: 28}}
  - {after: 2s, scale: {name: app, replicas: 42}}
  - {after: 2s, scale: {name: app, replicas: 56}}
  - {after: 1m, expect: {running: 56, onDemandShare: {min: 0.2, max: 0.32}}}
  - measure: true
  - wait: {for: 30m}
expect: {launches: 0, evictions: 0, unusedCommitmentPerHour: {max: 0.01}, meanBillPerHour: {max: 1.13}}

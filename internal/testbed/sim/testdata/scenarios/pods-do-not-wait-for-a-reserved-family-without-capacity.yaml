version: 1
description: Pods run on spot at once, and none is evicted until EC2 has the reserved family again.
manifests:
  - ../../../../../examples/workloads/cluster.yaml
  - apiVersion: v1
    kind: ConfigMap
    metadata: {name: dovetail-commitments, namespace: kube-system}
    data:
      commitments.yaml: |
        version: 1
        reservedInstances: [{instanceType: r6i.2xlarge, count: 2, dollarsPerHour: 0.3}]
pools: {maxVCPUs: 8, capacityTypes: [spot, on-demand]}
timeline:
  - shortage: {instanceTypes: [r6i.*], capacityType: on-demand}
  - apply: [../manifests/app.yaml]
  - wait: {for: 1h}
  - expect: {running: 28, longestPendingSeconds: {max: 30}, onDemandShare: 0, launches: {max: 8}, evictions: 0, meanBillPerHour: {max: 1.15}}
  - recover: true
  - {after: 1h, measure: true}
  - wait: {for: 10m}
expect: {running: 28, launches: 0, evictions: 0, unusedCommitmentPerHour: {max: 0.001}, noLeaks: true}

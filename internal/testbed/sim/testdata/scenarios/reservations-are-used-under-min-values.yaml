version: 1
description: A launch lists five families, and still gets the reserved one.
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
  - patch: {kind: NodePool, name: default, json: [{op: add, path: /spec/template/spec/requirements/-, value: {key: karpenter.k8s.aws/instance-family, operator: Exists, minValues: 5}}]}
  - apply: [../manifests/app.yaml]
  - {after: 5m, expect: {running: 28, evictions: 0}}
  - measure: true
  - wait: {for: 1h}
expect: {launches: 0, evictions: 0, unusedCommitmentPerHour: {max: 0.001}, meanBillPerHour: {max: 0.85}}

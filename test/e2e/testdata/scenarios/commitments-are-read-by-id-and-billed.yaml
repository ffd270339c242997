version: 1
description: The ConfigMap misstates two commitments. The controller reads both by ID and says so, and the account bills what it holds.
commitments:
  savingsPlans: [{id: plan, type: EC2Instance, family: m6a, dollarsPerHour: 3, discount: 40%}]
  reservedInstances: [{id: reserved, instanceType: r6i.large, count: 10, dollarsPerHour: 0.1}]
manifests:
  - ../../../../examples/workloads/cluster.yaml
  - apiVersion: v1
    kind: ConfigMap
    metadata: {name: dovetail-commitments, namespace: kube-system}
    data: {commitments.yaml: "version: 1"}
timeline:
  - wait: {until: poolsReady, timeout: 6m}
  - patch:
      kind: ConfigMap
      namespace: kube-system
      name: dovetail-commitments
      merge:
        data:
          commitments.yaml: |
            version: 1
            savingsPlans: [{id: plan, family: m5}]
            reservedInstances: [{id: reserved, count: 11}]
expect:
  within: 3m
  events: [text: AWS has m6a, text: AWS has 10]
  meanBillPerHour: {min: 3.99, max: 4.01}
  unusedCommitmentPerHour: {min: 3.99, max: 4.01}
  avoidablyUnusedShare: 0

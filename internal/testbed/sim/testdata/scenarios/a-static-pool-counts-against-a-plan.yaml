version: 1
description: The static nodes use half of the plan, so the other pool buys only the rest.
manifests:
  - ../../../../../examples/workloads/cluster.yaml
  - apiVersion: karpenter.sh/v1
    kind: NodePool
    metadata: {name: static}
    spec:
      replicas: 2
      template:
        spec:
          nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}
          taints: [{key: static, effect: NoSchedule}]
          requirements:
            - {key: karpenter.sh/capacity-type, operator: In, values: [on-demand]}
            - {key: node.kubernetes.io/instance-type, operator: In, values: [c6a.2xlarge]}
  - apiVersion: v1
    kind: ConfigMap
    metadata: {name: dovetail-commitments, namespace: kube-system}
    data:
      commitments.yaml: |
        version: 1
        savingsPlans: [{type: Compute, dollarsPerHour: 0.88, discount: 28%}]
pools: {maxVCPUs: 8}
controller: {env: {FEATURE_GATES: StaticCapacity=true}}
timeline:
  - patch: {kind: NodePool, name: default, json: [{op: add, path: /spec/template/spec/requirements/2/values/-, value: spot}]}
  - {after: 2m, apply: [../manifests/app.yaml]}
  - {after: 2m, measure: true}
  - wait: {for: 30m}
expect: {running: 28, launches: 0, evictions: 0, unusedCommitmentPerHour: {max: 0.01}, meanBillPerHour: {max: 1.16}, costRatio: {min: 1, max: 1.1}}

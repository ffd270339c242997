version: 1
description: Weights come first. The plan is used only once the spot pool has lost its weight.
manifests:
  - ../../../../../examples/workloads/cluster.yaml
  - ../manifests/app.yaml
  - apiVersion: karpenter.sh/v1
    kind: NodePool
    metadata: {name: spot}
    spec:
      weight: 10
      template:
        spec:
          nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}
          requirements:
            - {key: karpenter.sh/capacity-type, operator: In, values: [spot]}
            - {key: karpenter.k8s.aws/instance-category, operator: In, values: [c, m, r]}
  - apiVersion: v1
    kind: ConfigMap
    metadata: {name: dovetail-commitments, namespace: kube-system}
    data:
      commitments.yaml: |
        version: 1
        savingsPlans: [{type: Compute, dollarsPerHour: 0.44, discount: 28%}]
pools: {maxVCPUs: 8}
timeline:
  - wait: {for: 30m}
  - expect: {running: 28, onDemandShare: 0, evictions: 0, unusedCommitmentPerHour: {min: 0.439}}
  - patch: {kind: NodePool, name: spot, merge: {spec: {weight: null}}}
  - {after: 30m, measure: true}
  - wait: {for: 10m}
expect: {running: 28, launches: 0, evictions: 0, unusedCommitmentPerHour: {max: 0.01}}

version: 1
description: Each pool could fill the plan alone. Together they buy no more on-demand nodes than it pays for.
manifests:
  - ../../../../../examples/workloads/cluster.yaml
  - ../manifests/app.yaml
  - apiVersion: karpenter.sh/v1
    kind: NodePool
    metadata: {name: team}
    spec:
      template:
        metadata: {labels: {team: b}}
        spec:
          nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}
          taints: [{key: team, effect: NoSchedule}]
          requirements:
            - {key: karpenter.sh/capacity-type, operator: In, values: [spot, on-demand]}
            - {key: karpenter.k8s.aws/instance-category, operator: In, values: [c, m, r]}
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: team, namespace: default}
    spec:
      replicas: 28
      selector: {matchLabels: {app: team}}
      template:
        metadata: {labels: {app: team}}
        spec:
          nodeSelector: {team: b}
          tolerations: [{key: team, operator: Exists}]
          containers: [{name: app, image: example.com/app:1, resources: {requests: {cpu: "1", memory: 1Gi}}}]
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
  - expect: {onDemandShare: {min: 0.2, max: 0.32}}
  - measure: true
  - wait: {for: 30m}
expect: {running: 56, launches: 0, evictions: 0, unusedCommitmentPerHour: {max: 0.01}, meanBillPerHour: {max: 1.13}}

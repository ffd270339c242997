version: 1
description: Two pools drift at once. Their shared workload has no PDB, and keeps three quarters of its pods ready.
manifests:
  - cluster.yaml
  - apps.yaml
  - apiVersion: karpenter.sh/v1
    kind: NodePool
    metadata: {name: default}
    spec:
      template:
        spec:
          nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}
          requirements: [{key: topology.kubernetes.io/zone, operator: In, values: [us-east-1a]}]
  - apiVersion: karpenter.sh/v1
    kind: NodePool
    metadata: {name: zone-b}
    spec:
      template:
        spec:
          nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}
          requirements: [{key: topology.kubernetes.io/zone, operator: In, values: [us-east-1b]}]
pools: {only: {node.kubernetes.io/instance-type: [c6a.xlarge]}, capacityTypes: [on-demand]}
nodes: {podStartTime: 40s}
timeline:
  - patch: {kind: NodePool, merge: {spec: {limits: {cpu: 8}, disruption: {budgets: [{nodes: 100%}]}}}}
  - scale: {name: core, replicas: 16}
  - wait: {until: running}
  - measure: true
  - patch: {kind: NodePool, merge: {spec: {template: {metadata: {labels: {generation: second}}}}}}
  - wait: {for: 30m}
expect: {evictions: 16, mostEvictionsOfOnePod: 1, lowestReadyShare: {min: 0.75}, instances: 4}

version: 1
description: Three equal pools, one to a zone, and a Deployment that goes from 1 to 10. Once it has settled nothing moves.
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
  - apiVersion: karpenter.sh/v1
    kind: NodePool
    metadata: {name: zone-c}
    spec:
      template:
        spec:
          nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}
          requirements: [{key: topology.kubernetes.io/zone, operator: In, values: [us-east-1c]}]
pools: {maxVCPUs: 16, capacityTypes: [on-demand], only: {karpenter.k8s.aws/instance-category: [c, m, r], kubernetes.io/arch: [amd64]}}
timeline:
  - scale: {name: zonal, replicas: 1}
  - wait: {until: running}
  - wait: {for: 10m}
  - measure: true
  - scale: {name: zonal, replicas: 10}
  - wait: {until: running}
  - wait: {for: 3h}
  - expect: {mostEvictionsOfOnePod: {max: 1}}
  - measure: true
  - wait: {for: 2h}
expect: {running: 10, launches: 0, removals: 0, evictions: 0}

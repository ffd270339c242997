version: 1
description: A claim asks for one GPU of 40 GiB or else for any two. The first is the cheaper, and the second serves when EC2 has no large GPU.
manifests:
  - ../../../../../examples/workloads/cluster.yaml
  - ../../../../../examples/workloads/dra-drivers.yaml
  - ../../../../../examples/workloads/gpu-claims.yaml
  - ../manifests/unusual-claims.yaml
pools: {only: {karpenter.k8s.aws/instance-family: [g4dn, g6e]}}
nodes: {bootTime: 45s}
timeline:
  - scale: {name: flexible, replicas: 1}
  - {after: 5m, expect: {running: 1, launches: 1, instanceTypes: [g6e.xlarge]}}
  - shortage: {instanceTypes: [g6e.*]}
  - scale: {name: flexible, replicas: 3}
expect: {within: 10m, running: 3, launches: 2, instanceTypes: [g6e.xlarge, g4dn.12xlarge]}

version: 1
description: MIG partitions are not modelled. The pod is told so (NotModelled), and nothing is bought.
manifests:
  - ../../../../../examples/workloads/cluster.yaml
  - ../../../../../examples/workloads/dra-drivers.yaml
  - ../../../../../examples/workloads/gpu-claims.yaml
  - ../manifests/unusual-claims.yaml
timeline:
  - scale: {name: partitioned, replicas: 1}
  - wait: {for: 30m}
expect: {pending: 1, launches: 0, events: [{kind: Pod, reason: FailedScheduling, text: which Dovetail does not model}]}

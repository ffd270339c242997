version: 1
description: No GPU has 500 GiB. The pod is told so (DeviceConflict), and nothing is bought.
manifests:
  - ../../../../../examples/workloads/cluster.yaml
  - ../../../../../examples/workloads/dra-drivers.yaml
  - ../../../../../examples/workloads/gpu-claims.yaml
  - ../manifests/unusual-claims.yaml
timeline:
  - scale: {name: huge, replicas: 1}
  - wait: {for: 30m}
expect: {pending: 1, launches: 0, events: [{kind: Pod, reason: FailedScheduling, text: can serve resource claim huge-gpu}]}

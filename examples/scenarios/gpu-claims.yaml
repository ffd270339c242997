version: 1
description: Pods claim a large GPU, four GPUs, a GPU with an EFA beside it, and one GPU to share. Each claim gets the cheapest node that serves it.
manifests: [../workloads/cluster.yaml, ../workloads/dra-drivers.yaml, ../workloads/gpu-claims.yaml]
timeline:
  - wait: {until: poolsReady, timeout: 2m}
  - scale: {name: inference, replicas: 1}
  - scale: {name: tuning, replicas: 1}
  - scale: {name: training, replicas: 1}
  - scale: {name: notebooks, replicas: 2}
expect: {within: 4m, running: 5, launches: 4, noLeaks: true}

version: 1
description: Every L4 shows only 12 GiB. One g6.xlarge is wasted, and no more after a restart. The next cheapest type is a g5.xlarge.
manifests:
  - ../../../../../examples/workloads/cluster.yaml
  - ../../../../../examples/workloads/dra-drivers.yaml
  - ../../../../../examples/workloads/gpu-claims.yaml
nodes:
  bootTime: 45s
  faults: [{instanceTypes: [g6.*, gr6.*], devices: {driver: gpu.nvidia.com, capacity: {memory: 12Gi}}}]
timeline:
  - scale: {name: inference, replicas: 1}
  - {after: 30m, expect: {running: 1, launches: 2, instanceTypes: [g5.xlarge]}}
  - scale: {name: inference, replicas: 0}
  - expect: {within: 10m, instances: 0, nodes: 0}
  - restart: {kill: true}
  - measure: true
  - scale: {name: inference, replicas: 1}
  - wait: {for: 1h}
expect: {running: 1, launches: 1, instanceTypes: [g5.xlarge], noLeaks: true}

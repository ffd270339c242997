version: 1
description: Each kind of claim gets one node, of the cheapest type whose devices can serve it. Two pods share one claim.
manifests: [../../../../examples/workloads/cluster.yaml, ../../../../examples/workloads/dra-drivers.yaml, ../../../../examples/workloads/gpu-claims.yaml]
nodes: {bootTime: 1s}
timeline:
  - wait: {until: poolsReady, timeout: 6m}
  # A g4dn.xlarge costs $0.526, but its T4 has only 15 GiB. A g6.xlarge costs $0.8048.
  - scale: {name: inference, replicas: 1}
  - expect: {within: 6m, running: 1, launches: 1, instanceTypes: [g6.xlarge]}
  # A g4dn.12xlarge adds $3.912.
  - scale: {name: tuning, replicas: 1}
  - expect: {within: 6m, running: 2, launches: 2, instanceTypes: [g6.xlarge, g4dn.12xlarge], costPerHour: {min: 4.716, max: 4.717}}
  # A g6.8xlarge costs $2.0144, but its EFA is under another PCIe root than its GPU. A g4dn.8xlarge adds $2.176.
  - scale: {name: training, replicas: 1}
  - expect: {within: 6m, running: 3, launches: 3, instanceTypes: [g6.xlarge, g4dn.12xlarge, g4dn.8xlarge], costPerHour: {min: 6.892, max: 6.893}}
  # One g4dn.xlarge serves both pods.
  - scale: {name: notebooks, replicas: 2}
expect: {within: 6m, running: 5, launches: 4, removals: 0, costPerHour: {min: 7.418, max: 7.419}, noLeaks: true}

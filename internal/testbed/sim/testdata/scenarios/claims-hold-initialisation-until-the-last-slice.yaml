version: 1
description: Four slices appear a minute apart. The node is initialised only after the last, and no other node is bought meanwhile.
manifests:
  - ../../../../../examples/workloads/cluster.yaml
  - ../../../../../examples/workloads/dra-drivers.yaml
  - ../../../../../examples/workloads/gpu-claims.yaml
nodes: {bootTime: 45s, agentTime: 1m, devicesPerSlice: 1}
timeline:
  - scale: {name: tuning, replicas: 1}
  # These patches change nothing, but end the run unless they find their objects.
  - {at: 4m30s, patch: {kind: ResourceSlice, selector: "!absent", count: 4, merge: {}}} # three of the GPUs, and DRANET's
  - patch: {kind: Node, selector: "!karpenter.sh/initialized", merge: {}}
  - expect: {pending: 1}
  - {at: 5m, patch: {kind: Node, selector: karpenter.sh/initialized=true, merge: {}}}
expect: {running: 1, launches: 1}

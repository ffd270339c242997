version: 1
description: Half of the pods go, which leaves two nodes with two of their four GPUs claimed. One pod moves, and its node goes.
manifests: [../../../../examples/workloads/cluster.yaml, ../../../../examples/workloads/dra-drivers.yaml, ../../../../examples/workloads/gpu-claims.yaml, ../manifests/gpu-pairs.yaml]
pools: {consolidateAfter: 1s, annotations: {dovetail.sh/eviction-cost: "0"}} # so that the move need not wait until it pays
nodes: {bootTime: 1s}
timeline:
  - wait: {until: poolsReady, timeout: 6m}
  # In two rounds, so that each g4dn.12xlarge has one pod of each Deployment.
  - scale: {name: staying, replicas: 1}
  - scale: {name: going, replicas: 1}
  - expect: {within: 6m, running: 2, launches: 1}
  - scale: {name: staying, replicas: 2}
  - scale: {name: going, replicas: 2}
  - expect: {within: 6m, running: 4, launches: 2, instanceTypes: [g4dn.12xlarge]}
  - scale: {name: going, replicas: 0}
expect: {within: 6m, running: 2, instances: 1, launches: 2, evictionsByCause: {Underutilized: 1}, noLeaks: true, noTaints: true}

version: 1
description: An instance dies while the controller is down, and its successor takes its address and so its node name.
manifests: [../../../../examples/workloads/cluster.yaml, ../manifests/apps.yaml]
pools: {capacityTypes: [spot]}
nodes: {bootTime: 1s, reuseNames: true}
subnets: [{zone: us-east-1a, cidr: 10.0.0.0/22}]
timeline:
  - scale: {name: solo, replicas: 1}
  - wait: {until: running, timeout: 6m}
  - stopController: {}
  - interrupt: {notice: 1s}
  - expect: {within: 6m, instances: 0}
  - {after: 2s, scale: {name: solo, replicas: 2}}
  - recover: true
# The dead node's pod may hold the new node of its name for a moment, which costs one launch more.
expect: {within: 6m, running: 2, launches: {min: 3, max: 4}, instances: 2, nodes: 2, nodeClaims: 2, noLeaks: true}

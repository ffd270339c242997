version: 1
description: Someone else takes the rest of a node's subnet. The pods that get stuck there are moved.
manifests: [../../../../examples/workloads/cluster.yaml, ../manifests/apps.yaml]
pools: {capacityTypes: [spot], consolidateAfter: Never, only: {karpenter.k8s.aws/instance-size: [xlarge]}}
spotPriceFactors: {us-east-1a: 0.5}
nodes: {bootTime: 2s}
subnets:
  - {id: subnet-shared, zone: us-east-1a, cidr: 10.0.0.0/24}
  - {zone: us-east-1b, cidr: 10.0.4.0/22}
timeline:
  - scale: {name: core, replicas: 1}
  - wait: {until: running, timeout: 6m}
  - expect: {zoneShares: {us-east-1a: 1}}
  - tenant: {subnet: subnet-shared}
  - scale: {name: tiny, replicas: 45}
expect: {within: 6m, running: 46, peakStuck: {min: 1}, launches: {max: 3}, noLeaks: true}

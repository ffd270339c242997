version: 1
description: Spot is cheapest where the subnet is a /26, and another subnet is full. No pod lacks an address.
manifests: [../../../../examples/workloads/cluster.yaml, ../manifests/apps.yaml, ../manifests/gpu-pool.yaml]
pools: {capacityTypes: [spot], consolidateAfter: Never}
spotPriceFactors: {us-east-1a: 0.7}
nodes: {bootTime: 2s}
subnets:
  - {id: subnet-small, zone: us-east-1a, cidr: 10.0.0.0/26}
  - {id: subnet-full, zone: us-east-1b, cidr: 10.0.16.0/23}
  - {zone: us-east-1a, cidr: 10.0.1.0/28}
  - {zone: us-east-1b, cidr: 10.0.4.0/22}
  - {zone: us-east-1c, cidr: 10.0.8.0/22}
  - {zone: us-east-1c, cidr: 10.0.2.0/28}
timeline:
  - tenant: {subnet: subnet-full}
  - {after: 4s, restart: {}} # so that the controller starts from all of the above
  - scale: {name: small, replicas: 70}
  - scale: {name: gpu, replicas: 1}
expect: {within: 6m, running: 71, peakStuck: 0, lostPods: 0}

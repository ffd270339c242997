version: 1
description: Spot is cheapest in the zone whose subnet is a /26. No pod is left without an address.
manifests: [../workloads/cluster.yaml]
pools: {maxVCPUs: 32, capacityTypes: [spot]}
spotPriceFactors: {us-east-1a: 0.9}
subnets:
  - {zone: us-east-1a, cidr: 10.0.0.0/26}
  - {zone: us-east-1b, cidr: 10.0.4.0/22}
  - {zone: us-east-1c, cidr: 10.0.8.0/22}
timeline:
  - wait: {until: poolsReady, timeout: 2m}
  - apply: [../workloads/web.yaml]
expect: {within: 3m, running: 461, peakStuck: 0}

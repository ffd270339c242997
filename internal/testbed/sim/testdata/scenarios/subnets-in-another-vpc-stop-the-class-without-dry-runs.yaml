version: 1
description: Launches find every subnet in another VPC than the security group. That is no shortage, and one good subnet mends it.
manifests: [../../../../../examples/workloads/cluster.yaml, ../../../../../test/e2e/testdata/manifests/apps.yaml]
pools: {capacityTypes: [spot, on-demand]}
controller: {args: [--disable-dry-run]}
subnets:
  - {zone: us-east-1a, cidr: 10.0.0.0/20, vpc: vpc-other}
  - {zone: us-east-1b, cidr: 10.0.16.0/20, vpc: vpc-other}
  - {id: subnet-near, zone: us-east-1c, cidr: 10.0.32.0/20, tags: {}}
timeline:
  - scale: {name: core, replicas: 1}
  - expect:
      within: 30s
      events: [{kind: EC2NodeClass, reason: LaunchRefused, text: different networks}, {kind: Pod, text: different networks}]
  - wait: {for: 10m}
  - patch: {kind: EC2NodeClass, name: default, merge: {spec: {subnetSelectorTerms: [{id: subnet-1}, {id: subnet-2}, {id: subnet-near}]}}}
expect: {within: 40s, running: 1, capacityTypes: [spot], noEvents: [{reason: InsufficientCapacityError}]}

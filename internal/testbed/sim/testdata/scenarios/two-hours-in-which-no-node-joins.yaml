version: 1
description: The nodes' own calls fail too, for two hours. Launches back off, no offering is blamed, and the pods run afterwards.
manifests: [../../../../../examples/workloads/cluster.yaml]
pools: {maxVCPUs: 32}
nodes: {bootTime: 45s, cniTimeFactor: 1}
timeline:
  - apply: [../../../../../examples/workloads/web.yaml]
  - wait: {until: running}
  - wait: {until: settled, quiet: 5m, timeout: 1h}
  - measure: true
  - {for: 2h, outage: {calls: ["ec2:Describe*", "pricing:*"], nodes: true}}
  - {at: 5m, scale: {name: web-0001, replicas: 60}}
  - {at: 119m, expect: {running: {min: 461, max: 517}, launches: {min: 2, max: 14}, lowestReadyShare: 1}}
expect:
  within: 20m
  running: 518
  noLeaks: true
  noEvents: [{reason: InsufficientCapacityError}, {kind: Pod, text: limit}]

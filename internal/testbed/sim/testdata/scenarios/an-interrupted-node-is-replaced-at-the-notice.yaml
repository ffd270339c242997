version: 1
description: EC2 takes two spot nodes back. Their replacements are launched at the notice, and no pod goes down with its node.
manifests: [../../../../../examples/workloads/cluster.yaml]
pools: {maxVCPUs: 32, capacityTypes: [spot]}
nodes: {bootTime: 45s, podStopTime: 10s}
timeline:
  - apply: [../../../../../examples/workloads/web.yaml]
  - wait: {until: running}
  - measure: true
  - interrupt: {count: 2}
  - expect: {within: 5s, launches: {min: 1}, evictions: {min: 1}}
  - wait: {for: 3m}
expect: {running: 461, lostPods: 0, removals: {min: 2}, longestPendingSeconds: {max: 70}, noLeaks: true}

version: 1
description: Nodes join and turn Ready while the controller is down. They take no pod at the instant that it is back, but soon after.
manifests: [../../../../../examples/workloads/cluster.yaml]
pools: {maxVCPUs: 32}
nodes: {bootTime: 30s}
timeline:
  - apply: [../../../../../examples/workloads/web.yaml]
  - {after: 20s, stopController: {}}
  - {after: 2m, expect: {nodes: {min: 2}, running: 0}}
  - recover: true
  - {after: 900ms, expect: {pending: 461}}
expect: {within: 30s, running: 461, lostPods: 0, noLeaks: true}

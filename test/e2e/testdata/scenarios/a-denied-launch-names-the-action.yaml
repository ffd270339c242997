version: 1
description: IAM denies CreateFleet. An event names the action, and the pod runs once it is allowed.
manifests: [../../../../examples/workloads/cluster.yaml, ../manifests/apps.yaml]
nodes: {bootTime: 1s}
timeline:
  - wait: {until: poolsReady, timeout: 6m}
  - outage: {calls: [ec2:CreateFleet], error: denied}
  - scale: {name: solo, replicas: 1}
  - expect: {within: 6m, events: [{text: "ec2:CreateFleet"}], instances: 0}
  - recover: true
expect: {within: 6m, running: 1, launches: 1, noLeaks: true}

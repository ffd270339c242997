version: 1
description: The cheaper type has capacity again after three minutes, and is bought again after an hour.
manifests: [../../../../../examples/workloads/cluster.yaml, ../manifests/app.yaml]
pools:
  capacityTypes: [spot]
  only: {node.kubernetes.io/instance-type: [c5a.2xlarge, c6i.2xlarge], topology.kubernetes.io/zone: [us-east-1a]}
timeline:
  - scale: {name: app, replicas: 7}
  - {after: 5m, expect: {nodes: 1, instanceTypes: [c5a.2xlarge]}}
  - {reclaimSpotPool: {}, for: 3m}
  - {after: 45m, scale: {name: app, replicas: 0}}
  - {after: 5m, expect: {nodes: 0}}
  - scale: {name: app, replicas: 7}
  - {after: 2m, expect: {running: 7, instanceTypes: [c6i.2xlarge]}}
  - scale: {name: app, replicas: 0}
  - {after: 15m, scale: {name: app, replicas: 7}}
expect: {within: 2m, running: 7, instanceTypes: [c5a.2xlarge]}

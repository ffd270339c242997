version: 1
description: EC2 has no capacity, so new pods get the closed node. Once it has, the next pod gets a new node.
manifests:
  - ../../../../../examples/workloads/cluster.yaml
  - {apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {replicas: 2, selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, resources: {requests: {cpu: 500m}}}]}}}}
pools: {capacityTypes: [spot], only: {node.kubernetes.io/instance-type: [c6a.xlarge]}}
timeline:
  - wait: {until: running}
  - measure: true
  - recommendRebalance: {count: 1}
  - wait: {for: 1m}
  - shortage: {capacityType: spot}
  - scale: {name: web, replicas: 4}
  - expect: {within: 1m, running: 4, instances: 1}
  - recover: true
  - wait: {for: 15m}
  - scale: {name: web, replicas: 5}
expect: {within: 2m, running: 5, instances: 2, evictions: 0}

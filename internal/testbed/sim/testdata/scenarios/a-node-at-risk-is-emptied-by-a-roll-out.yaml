version: 1
description: A spot node with a rebalance recommendation stays closed across a restart. A roll-out empties it, and nothing is evicted.
manifests:
  - ../../../../../examples/workloads/cluster.yaml
  - {apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {replicas: 4, selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, resources: {requests: {cpu: 500m}}}]}}}}
pools: {capacityTypes: [spot], only: {node.kubernetes.io/instance-type: [c6a.xlarge]}}
timeline:
  - wait: {until: running}
  - measure: true
  - recommendRebalance: {count: 1}
  - wait: {for: 1m}
  - restart: {kill: true}
  - wait: {for: 30m}
  - expect: {steeredPods: 4, launches: 0, removals: 0}
  - rollout: {name: web}
  - wait: {for: 10m}
expect: {running: 4, nodes: 1, launches: 1, removals: 1, evictions: 0, steeredPods: 0, noTaints: true, noLeaks: true}

version: 1
description: Under the default nodeTaintsPolicy, a wave of several nodes would need new ones for its last pods. The nodes go one by one instead.
manifests:
  - ../../../../../examples/workloads/cluster.yaml
  - ../spreading.yaml
  - {apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: over-nodes}, spec: {maxUnavailable: 1, selector: {matchLabels: {app: over-nodes}}}}
  - {apiVersion: apps/v1, kind: Deployment, metadata: {name: fill}, spec: {replicas: 30, selector: {matchLabels: {app: fill}}, template: {metadata: {labels: {app: fill}}, spec: {containers: [{name: app, resources: {requests: {cpu: 3}}}]}}}}
pools: {only: {node.kubernetes.io/instance-type: [c6a.xlarge]}}
timeline:
  - wait: {until: running}
  - scale: {name: over-nodes, replicas: 30}
  - wait: {for: 2m}
  - measure: true
  - scale: {name: fill, replicas: 0}
  - wait: {for: 1h}
expect: {running: 30, instances: {max: 15}, launches: 0, lowestReadyShare: {min: 0.95}}

version: 1
description: A node is bought every 15 seconds, and each takes the pods that have waited longest.
manifests:
  - ../../../../../examples/workloads/cluster.yaml
  - {apiVersion: apps/v1, kind: Deployment, metadata: {name: w}, spec: {replicas: 0, selector: {matchLabels: {app: w}}, template: {metadata: {labels: {app: w}}, spec: {containers: [{name: c, image: x, resources: {requests: {cpu: 1500m, memory: 1Gi}}}]}}}}
pools: {only: {node.kubernetes.io/instance-type: [c6a.xlarge]}}
nodes: {bootTime: 45s}
timeline:
  - {after: 15s, scale: {name: w, replicas: 2}}
  - {after: 15s, scale: {name: w, replicas: 4}}
  - {after: 15s, scale: {name: w, replicas: 6}}
  - {after: 15s, scale: {name: w, replicas: 8}}
  - {after: 15s, scale: {name: w, replicas: 10}}
  - {after: 15s, scale: {name: w, replicas: 12}}
  - {after: 15s, scale: {name: w, replicas: 14}}
  - {after: 15s, scale: {name: w, replicas: 16}}
  - wait: {for: 5m}
expect: {running: 16, launches: 8, longestPendingSeconds: {max: 60}}

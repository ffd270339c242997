version: 1
description: A pod that cannot surge is evicted once its new node is ready.
manifests: [cluster.yaml, apps.yaml]
nodes: {bootTime: 40s, podStartTime: 20s}
timeline:
  - delete: {kind: Deployment, name: one}
  - apply: [{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: one}, spec: {selector: {matchLabels: {app: one}}, template: {metadata: {labels: {app: one}}, spec: {containers: [{name: app, resources: {requests: {cpu: 500m}}}]}}}}]
  - scale: {name: filler, replicas: 0}
  - wait: {until: running}
  - measure: true
  - delete: {kind: Node, count: 1}
  - wait: {for: 3m}
expect: {evictions: 1, running: 1, longestPendingSeconds: {max: 25}, events: [{reason: Downtime}]}

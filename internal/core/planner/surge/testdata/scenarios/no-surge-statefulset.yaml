version: 1
description: A StatefulSet never runs two copies of a pod. It stays to save $0.025/h, and for drift is evicted once its new node is ready.
manifests: [cluster.yaml, apps.yaml]
nodes: {bootTime: 40s, podStartTime: 20s}
timeline:
  - delete: {kind: Deployment, name: one}
  - apply: [{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: one}, spec: {selector: {matchLabels: {app: one}}, template: {metadata: {labels: {app: one}}, spec: {containers: [{name: app, resources: {requests: {cpu: 500m}}}]}}}}]
  - wait: {for: 2m}
  - wait: {until: running}
  - measure: true
  - scale: {name: filler, replicas: 0}
  - {after: 2h, expect: {evictions: 0}}
  - patch: {kind: NodePool, name: default, merge: {spec: {template: {metadata: {labels: {rev: two}}}}}}
  - wait: {for: 10m}
expect: {surges: 0, evictions: 1, running: 1, longestPendingSeconds: {max: 25}, noLeaks: true, events: [{reason: Downtime, text: StatefulSet default/one}]}

version: 1
description: A StatefulSet leaves a large node once waiting has cost as much as its downtime.
manifests: [cluster.yaml, apps.yaml]
pools: {only: {node.kubernetes.io/instance-type: [c6a.8xlarge, c6a.large]}, annotations: {dovetail.sh/node-overhead: "0.2"}}
nodes: {bootTime: 40s, podStartTime: 20s}
timeline:
  - delete: {kind: Deployment, name: one}
  - apply: [{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: one}, spec: {selector: {matchLabels: {app: one}}, template: {metadata: {labels: {app: one}}, spec: {containers: [{name: app, resources: {requests: {cpu: 500m}}}]}}}}]
  - scale: {name: filler, replicas: 28}
  - wait: {until: running}
  - measure: true
  - delete: {kind: Deployment, name: filler}
  - {after: 15m, expect: {evictions: 0}}
  - wait: {for: 1h}
expect: {evictions: 1, costPerHour: {max: 0.1}, longestPendingSeconds: {max: 25}, events: [{reason: Downtime}]}

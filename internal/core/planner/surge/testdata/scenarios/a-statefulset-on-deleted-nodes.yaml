version: 1
description: Its last ready pod waits for the successor of the other.
manifests: [cluster.yaml, apps.yaml]
nodes: {bootTime: 40s, podStartTime: 20s, podStopTime: 25s}
timeline:
  - delete: {kind: Deployment, name: one}
  - apply: [{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: one}, spec: {selector: {matchLabels: {app: one}}, template: {metadata: {labels: {app: one}}, spec: {containers: [{name: app, resources: {requests: {cpu: 500m}}}]}}}}]
  - scale: {name: filler, replicas: 0}
  - scale: {kind: StatefulSet, name: one, replicas: 2}
  - wait: {for: 30m}
  - wait: {until: running}
  - measure: true
  - delete: {kind: Node}
  - wait: {for: 6m}
expect: {running: 2, evictions: 2, lowestReadyShare: {min: 0.5}, noLeaks: true, noEvents: [{reason: Downtime}]}

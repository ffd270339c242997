version: 1
description: Its affinity would hold the successor to the old node. It stays to save $0.025/h, and for drift is evicted once its new node is ready.
manifests: [cluster.yaml, apps.yaml]
nodes: {bootTime: 40s, podStartTime: 20s}
timeline:
  - patch: {kind: Deployment, name: one, merge: {spec: {template: {spec: {affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: one}}}]}}}}}}}
  - wait: {for: 30m}
  - wait: {for: 2m}
  - wait: {until: running}
  - measure: true
  - scale: {name: filler, replicas: 0}
  - {after: 2h, expect: {evictions: 0}}
  - patch: {kind: NodePool, name: default, merge: {spec: {template: {metadata: {labels: {rev: two}}}}}}
  - wait: {for: 10m}
expect: {surges: 0, evictions: 1, running: 1, longestPendingSeconds: {max: 25}, noLeaks: true, events: [{reason: Downtime, text: pod affinity}]}

version: 1
description: Each replica has a successor first, no more at a time than maxSurge.
manifests: [cluster.yaml, apps.yaml]
nodes: {bootTime: 40s, podStartTime: 20s}
timeline:
  - scale: {name: filler, replicas: 0}
  - scale: {name: one, replicas: 3}
  - apply: [{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: one}, spec: {minAvailable: 100%, selector: {matchLabels: {app: one}}}}]
  - wait: {until: running}
  - measure: true
  - patch: {kind: NodePool, name: default, merge: {spec: {template: {metadata: {labels: {rev: two}}}}}}
  - {after: 55s, expect: {releasedPods: 1}}
  - {after: 5m, expect: {surges: 3, evictions: 3}}
  - delete: {kind: Node}
  - wait: {for: 5m}
expect: {surges: 6, evictions: 6, lowestReadyShare: 1, noLeaks: true, noTaints: true}

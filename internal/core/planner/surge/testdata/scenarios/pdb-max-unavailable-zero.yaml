version: 1
description: A PDB of maxUnavailable 0 keeps the pod where it is.
manifests: [cluster.yaml, apps.yaml]
nodes: {bootTime: 40s, podStartTime: 20s}
timeline:
  - apply: [{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: one}, spec: {maxUnavailable: 0, selector: {matchLabels: {app: one}}}}]
  - wait: {for: 5m}
  - wait: {until: running}
  - measure: true
  - scale: {name: filler, replicas: 0}
  - patch: {kind: NodePool, name: default, merge: {spec: {template: {metadata: {labels: {rev: two}}}}}}
  - {after: 1h, expect: {surges: 0, evictions: 0}}
  - delete: {kind: Node}
  - wait: {for: 30m}
expect: {surges: 0, evictions: 0, lowestReadyShare: 1}

version: 1
description: A PDB that asks for the only replica is surged past for drift, and not to save money.
manifests: [cluster.yaml, apps.yaml]
nodes: {bootTime: 40s, podStartTime: 20s}
timeline:
  - apply: [{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: one}, spec: {minAvailable: 1, selector: {matchLabels: {app: one}}}}]
  - wait: {until: running}
  - measure: true
  - scale: {name: filler, replicas: 0}
  - {after: 1h, expect: {surges: 0, launches: 0}}
  - patch: {kind: NodePool, name: default, merge: {spec: {template: {metadata: {labels: {rev: two}}}}}}
  - wait: {for: 3m}
expect: {surges: 1, evictions: 1, removals: 1, lowestReadyShare: 1, noLeaks: true, noTaints: true}

version: 1
description: Replicas that their PDB lets go in turn do not surge.
manifests: [cluster.yaml, apps.yaml]
nodes: {bootTime: 40s, podStartTime: 20s}
timeline:
  - scale: {name: filler, replicas: 0}
  - scale: {name: one, replicas: 3}
  - apply: [{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: one}, spec: {minAvailable: 2, selector: {matchLabels: {app: one}}}}]
  - wait: {until: running}
  - measure: true
  - patch: {kind: NodePool, name: default, merge: {spec: {template: {metadata: {labels: {rev: two}}}}}}
  - wait: {for: 5m}
expect: {surges: 0, evictions: 3, lowestReadyShare: {min: 0.66}}

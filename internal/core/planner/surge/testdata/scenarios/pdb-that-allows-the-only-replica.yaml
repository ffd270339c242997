version: 1
description: The pod surges although its PDB would let it be down.
manifests: [cluster.yaml, apps.yaml]
nodes: {bootTime: 40s, podStartTime: 20s}
timeline:
  - apply: [{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: one}, spec: {maxUnavailable: 1, selector: {matchLabels: {app: one}}}}]
  - wait: {until: running}
  - measure: true
  - scale: {name: filler, replicas: 0}
  - wait: {for: 30m}
expect: {surges: 1, evictions: 1, lowestReadyShare: 1, noLeaks: true, noTaints: true}

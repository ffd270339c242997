version: 1
description: Two nodes with two such pods each drift together, and the PDB allows one pod to be down.
manifests: [cluster.yaml, apps.yaml]
pools: {only: {node.kubernetes.io/instance-type: [c6a.xlarge]}}
nodes: {bootTime: 45s, podStartTime: 10s}
timeline:
  - patch: {kind: NodePool, name: default, merge: {spec: {disruption: {budgets: [{nodes: 100%}]}}}}
  - apply: [{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: half}, spec: {maxUnavailable: 1, selector: {matchLabels: {app: half}}}}]
  - patch: {kind: Deployment, name: half, merge: {spec: {template: {spec: {tolerations: [{operator: Exists}]}}}}}
  - scale: {name: half, replicas: 4}
  - wait: {until: running}
  - measure: true
  - patch: {kind: NodePool, name: default, merge: {spec: {template: {metadata: {labels: {rev: two}}}}}}
  - wait: {for: 20m}
expect: {removals: 2, launches: 2, running: 4, lostPods: 0, lowestReadyShare: {min: 0.75}, noTaints: true}

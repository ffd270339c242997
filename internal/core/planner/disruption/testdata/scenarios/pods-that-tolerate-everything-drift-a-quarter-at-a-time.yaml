version: 1
description: Two nodes drift together. Their pods have no PDB and tolerate every taint, and do not all end with them.
manifests: [cluster.yaml, apps.yaml]
pools: {only: {node.kubernetes.io/instance-type: [c6a.xlarge]}}
nodes: {bootTime: 45s}
timeline:
  - patch: {kind: NodePool, name: default, merge: {spec: {disruption: {budgets: [{nodes: 100%}]}}}}
  - patch: {kind: Deployment, name: half, merge: {spec: {template: {spec: {tolerations: [{operator: Exists}]}}}}}
  - scale: {name: half, replicas: 4}
  - wait: {until: running}
  - measure: true
  - patch: {kind: NodePool, name: default, merge: {spec: {template: {metadata: {labels: {rev: two}}}}}}
  - wait: {for: 20m}
expect: {removals: 2, running: 4, lostPods: 0, lowestReadyShare: {min: 0.75}, noTaints: true}

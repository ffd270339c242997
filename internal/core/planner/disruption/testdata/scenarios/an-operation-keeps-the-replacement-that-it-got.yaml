version: 1
description: Two nodes drift and EC2 has one node left. It takes the pods of one of them.
manifests: [cluster.yaml, apps.yaml]
pools: {only: {node.kubernetes.io/instance-type: [c6a.xlarge]}}
timeline:
  - patch: {kind: NodePool, name: default, merge: {spec: {disruption: {budgets: [{nodes: 100%}]}}}}
  - scale: {name: core, replicas: 8}
  - wait: {until: running}
  - measure: true
  - shortage: {remaining: 1}
  - patch: {kind: NodePool, name: default, merge: {spec: {template: {metadata: {labels: {rev: two}}}}}}
  - wait: {for: 10m}
expect: {launches: 1, removals: 1, evictions: 4, pending: 0, noEvents: [{text: Unneeded}]}

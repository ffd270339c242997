version: 1
description: No node can be launched, so drift has failed for an hour. Two nodes that turn half empty are merged at once.
manifests: [cluster.yaml, apps.yaml]
pools: {only: {node.kubernetes.io/instance-type: [c6a.xlarge]}}
timeline:
  - scale: {name: core, replicas: 8}
  - wait: {until: running}
  - measure: true
  - shortage: {}
  - patch: {kind: NodePool, name: default, merge: {spec: {template: {metadata: {labels: {rev: two}}}}}}
  - wait: {for: 70m}
  - scale: {name: core, replicas: 4}
  - wait: {for: 3m}
expect: {instances: 1, launches: 0, pending: 0}

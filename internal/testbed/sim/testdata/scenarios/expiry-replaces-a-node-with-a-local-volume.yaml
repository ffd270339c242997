version: 1
description: A node with a local volume expires. One replacement is bought, and no more while the pod keeps its claim.
manifests: [../../../../../examples/workloads/cluster.yaml, ../manifests/local-disks.yaml]
timeline:
  - patch: {kind: NodePool, merge: {spec: {template: {spec: {expireAfter: 1h}}}}}
  - scale: {kind: StatefulSet, name: db, replicas: 1}
  - wait: {until: running}
  - measure: true
  - wait: {for: 5h}
expect: {pending: 1, launches: 1, evictions: 1, nodes: 0}

version: 1
description: A new image or an edited pool destroys no data. The node stays, and an event says why.
manifests: [../../../../../examples/workloads/cluster.yaml, ../manifests/local-disks.yaml]
timeline:
  - scale: {kind: StatefulSet, name: db, replicas: 2}
  - wait: {until: running}
  - measure: true
  - patch: {kind: NodePool, merge: {spec: {template: {metadata: {labels: {generation: two}}}}}}
  - wait: {for: 2h}
expect: {running: 2, launches: 0, evictions: 0, noTaints: true, events: [{text: which would be lost with the node}]}

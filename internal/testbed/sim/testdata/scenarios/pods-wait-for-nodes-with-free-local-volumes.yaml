version: 1
description: Each node has one local volume, so every replica needs a node of its own, whatever room the others have.
manifests: [../../../../../examples/workloads/cluster.yaml, ../manifests/local-disks.yaml]
nodes: {localVolumes: 1}
timeline:
  - scale: {kind: StatefulSet, name: db, replicas: 1}
  - wait: {until: running}
  - scale: {kind: StatefulSet, name: db, replicas: 3}
  - expect: {within: 2m, running: 3}
  - wait: {for: 1h}
expect: {running: 3, launches: 3, evictions: 0}

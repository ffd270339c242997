version: 1
description: A terminationGracePeriod lets drift end a local volume. Its pod runs on the replacement once the claim is deleted.
manifests: [../../../../../examples/workloads/cluster.yaml, ../manifests/local-disks.yaml]
nodes: {localVolumes: 1}
pools: {consolidateAfter: 10m}
timeline:
  - patch: {kind: NodePool, merge: {spec: {template: {spec: {terminationGracePeriod: 1h}}}}}
  - scale: {kind: StatefulSet, name: db, replicas: 1}
  - wait: {until: running}
  - measure: true
  - patch: {kind: NodePool, merge: {spec: {template: {metadata: {labels: {generation: two}}}}}}
  - expect: {within: 5m, launches: 1, evictions: 1, removals: 1}
  - delete: {kind: PersistentVolumeClaim}
  - delete: {kind: Pod}
  - wait: {for: 1h}
expect: {running: 1, launches: 1, nodes: 1, noTaints: true}

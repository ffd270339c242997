version: 1
description: A pod whose local volume went with its node gets no other, until its claim is deleted.
manifests: [../../../../../examples/workloads/cluster.yaml, ../manifests/local-disks.yaml]
timeline:
  - scale: {kind: StatefulSet, name: db, replicas: 1}
  - wait: {until: running}
  - measure: true
  - delete: {kind: NodeClaim}
  - {after: 1h, expect: {pending: 1, launches: 0, events: [{kind: Pod, text: delete the claim and the pod}]}}
  - delete: {kind: PersistentVolumeClaim}
  - delete: {kind: Pod}
expect: {within: 2m, running: 1, launches: 1}

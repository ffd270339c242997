version: 1
description: A large node is left with one small pod, which has a local volume. The node stays, and an event says why.
manifests: [../../../../../examples/workloads/cluster.yaml, ../manifests/local-disks.yaml]
pools: {only: {topology.kubernetes.io/zone: [us-east-1a], karpenter.k8s.aws/instance-size: [large, 2xlarge]}}
timeline:
  - scale: {kind: StatefulSet, name: db, replicas: 15}
  - wait: {until: running}
  - measure: true
  - scale: {kind: StatefulSet, name: db, replicas: 1}
  - wait: {for: 2h}
expect: {running: 1, launches: 0, evictions: 0, events: [{reason: Unconsolidatable, text: local volume data-db-*}]}

version: 1
description: No node ever publishes a local volume. Each is removed, although the pool keeps empty nodes, and the next comes ever later.
manifests: [../../../../../examples/workloads/cluster.yaml, ../manifests/local-disks.yaml]
pools: {only: {node.kubernetes.io/instance-type: [i4i.large], karpenter.k8s.aws/instance-category: [i], karpenter.k8s.aws/instance-generation: ["4"]}, consolidateAfter: Never}
nodes: {bootTime: 45s, localVolumes: 0}
timeline:
  - scale: {kind: StatefulSet, name: db, replicas: 1}
  - wait: {for: 4h}
expect:
  {pending: 1, instances: 0, launches: {min: 3, max: 8}, events: [{kind: Pod, text: no local volume of storage class local}]}

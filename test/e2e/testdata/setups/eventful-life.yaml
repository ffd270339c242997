version: 1
description: A launch is refused, an empty node goes, and a PDB holds an interrupted one, so that every metric has a series.
manifests:
  - ../../../../examples/workloads/cluster.yaml
  - ../manifests/apps.yaml
  - {apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: solo}, spec: {maxUnavailable: 0, selector: {matchLabels: {app: solo}}}}
pools: {capacityTypes: [spot], consolidateAfter: 0s}
nodes: {bootTime: 1s}
timeline:
  - patch: {kind: NodePool, name: default, merge: {spec: {limits: {cpu: 100}}}}
  - shortage: {zones: [us-east-1a]}
  - scale: {name: solo, replicas: 3}
  - wait: {until: running, timeout: 6m}
  - scale: {name: solo, replicas: 1}
  - expect: {within: 6m, nodeClaims: 1, nodes: 1}
  - interrupt: {notice: 1h}
expect:
  within: 6m
  nodes: 2
  events:
    - {kind: Pod, reason: Nominated}
    - {kind: NodeClaim, reason: InsufficientCapacityError}
    - {kind: Node, reason: DisruptionTerminating}
    - {kind: Node, reason: SpotInterrupted}
    - {kind: Node, reason: TerminatingOnInterruption}
    - {kind: Node, reason: FailedDraining}

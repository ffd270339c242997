version: 1
description: Deleting a Node, a NodeClaim or a NodePool drains within the PDB and leaves no instance.
manifests:
  - ../../../../examples/workloads/cluster.yaml
  - ../manifests/apps.yaml
  - {apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: solo}, spec: {maxUnavailable: 1, selector: {matchLabels: {app: solo}}}}
pools: {consolidateAfter: Never}
nodes: {bootTime: 1s}
timeline:
  - scale: {name: solo, replicas: 4}
  - wait: {until: running, timeout: 6m}
  - delete: {kind: Node, count: 2}
  - expect: {within: 6m, removals: 2, running: 4, nodes: 4, nodeClaims: 4, noLeaks: true}
  - delete: {kind: NodeClaim, count: 2}
  - expect: {within: 6m, removals: 4, running: 4, nodes: 4, nodeClaims: 4, noLeaks: true}
  # With no pool, the first evicted pod has nowhere to go, so the PDB holds the rest.
  - delete: {kind: NodePool, name: default}
  - expect: {within: 6m, instances: 3, pending: 1}
  - {after: 3s, expect: {running: 3, lowestReadyShare: {min: 0.75}, lostPods: 0}}
  - delete: {kind: PodDisruptionBudget, name: solo}
expect: {within: 6m, instances: 0, nodes: 0, nodeClaims: 0}

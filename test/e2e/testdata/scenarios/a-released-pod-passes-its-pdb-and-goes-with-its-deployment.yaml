version: 1
description: A PDB that asks for the only replica allows its eviction after a surge. A released pod is collected with its Deployment while no controller runs.
manifests:
  - ../../../../examples/workloads/cluster.yaml
  - ../manifests/apps.yaml
  - {apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: solo}, spec: {minAvailable: 100%, selector: {matchLabels: {app: solo}}}}
pools: {consolidateAfter: Never}
nodes: {bootTime: 1s}
timeline:
  - scale: {name: solo, replicas: 1}
  - wait: {until: running, timeout: 6m}
  - measure: true
  - delete: {kind: Node, count: 1}
  - expect: {within: 6m, removals: 1, surges: 1, evictions: 1, running: 1, lowestReadyShare: 1, noLeaks: true}
  - slowPods: {never: true}
  - delete: {kind: Node, count: 1}
  - expect: {within: 6m, releasedPods: 1}
  - stopController: {kill: true}
  - delete: {kind: Deployment, name: solo}
expect: {within: 6m, running: 0, releasedPods: 0}

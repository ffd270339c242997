version: 1
description: One node that soon expires, with a pod whose PDB allows nothing.
manifests:
  - ../../../../examples/workloads/cluster.yaml
  - ../manifests/apps.yaml
  - {apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: solo}, spec: {maxUnavailable: 0, selector: {matchLabels: {app: solo}}}}
nodes: {bootTime: 1s}
timeline:
  - patch: {kind: NodePool, name: default, merge: {spec: {template: {spec: {expireAfter: 25s, terminationGracePeriod: 20s}}}}}
  - scale: {name: solo, replicas: 1}
  - wait: {until: running, timeout: 6m}

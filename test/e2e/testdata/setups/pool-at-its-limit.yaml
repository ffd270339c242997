version: 1
description: A pool that may have one node has it, and a second pod waits.
manifests: [../../../../examples/workloads/cluster.yaml, ../manifests/apps.yaml]
nodes: {bootTime: 1s}
timeline:
  - patch: {kind: NodePool, name: default, merge: {spec: {limits: {nodes: 1}}}}
  - scale: {name: solo, replicas: 2}
expect: {within: 6m, running: 1, instances: 1}

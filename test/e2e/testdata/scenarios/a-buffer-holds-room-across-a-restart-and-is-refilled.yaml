version: 1
description: A CapacityBuffer keeps an empty node, across a restart too. A pod takes it, another is bought, and that goes with the buffer.
manifests:
  - ../../../../examples/workloads/cluster.yaml
  - ../manifests/apps.yaml
  - apiVersion: autoscaling.x-k8s.io/v1beta1
    kind: CapacityBuffer
    metadata: {name: solo}
    spec: {scalableRef: {apiGroup: apps, kind: Deployment, name: solo}, replicas: 1}
pools: {consolidateAfter: 0s}
nodes: {bootTime: 1s}
controller: {env: {FEATURE_GATES: CapacityBuffer=true}}
timeline:
  - expect: {within: 6m, nodes: 1}
  - {after: 12s, restart: {kill: true}}
  - {after: 10s, expect: {launches: 1, removals: 0, noTaints: true}}
  - scale: {name: solo, replicas: 1}
  - expect: {within: 6m, running: 1, nodes: 2}
  - delete: {kind: CapacityBuffer, name: solo}
expect: {within: 6m, running: 1, instances: 1, launches: 2, evictions: 0}

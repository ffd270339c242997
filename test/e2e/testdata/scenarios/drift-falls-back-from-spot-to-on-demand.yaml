version: 1
description: A spot node drifts while spot is short. One operation tries each zone, and then replaces it on-demand.
manifests:
  - ../../../../examples/workloads/cluster.yaml
  - ../manifests/apps.yaml
pools: {capacityTypes: [spot, on-demand], only: {node.kubernetes.io/instance-type: [c6a.large, m6a.large]}}
nodes: {bootTime: 1s}
timeline:
  - scale: {name: tiny, replicas: 2}
  - expect: {within: 6m, running: 2, capacityTypes: [spot]}
  - measure: true
  - shortage: {capacityType: spot}
  - patch: {kind: NodePool, name: default, merge: {spec: {template: {metadata: {labels: {rev: two}}}}}}
expect: {within: 6m, running: 2, evictions: 2, capacityTypes: [on-demand], lostPods: 0, noEvents: [{text: cancelled}]}

version: 1
description: Replicas that would rather be apart have grown on one node. One node replaces it.
manifests: [../../../../../examples/workloads/cluster.yaml, ../spreading.yaml]
pools: {only: {node.kubernetes.io/instance-type: [m6a.2xlarge]}}
timeline:
  - scale: {name: shy, replicas: 1}
  - wait: {until: running}
  - scale: {name: shy, replicas: 20}
  - wait: {for: 10m}
  - patch: {kind: NodePool, name: default, merge: {spec: {template: {metadata: {labels: {rev: "2"}}}}}}
  - wait: {for: 1h}
expect: {running: 20, instances: 1, launches: 2, evictions: 20}

version: 1
description: A node is replaced by one of half its size.
manifests: [cluster.yaml, apps.yaml]
pools: {only: {node.kubernetes.io/instance-type: [c6a.large, c6a.xlarge]}}
nodes: {bootTime: 45s, podStartTime: 10s}
timeline:
  - scale: {name: small, replicas: 20}
  - wait: {until: running}
  - measure: true
  - scale: {name: small, replicas: 8}
  - wait: {for: 1h}
expect: {instanceTypes: [c6a.large], instances: 1, running: 8, lostPods: 0, noTaints: true, noLeaks: true}

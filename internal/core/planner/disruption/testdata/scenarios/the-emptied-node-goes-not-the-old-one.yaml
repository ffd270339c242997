version: 1
description: A scale-up adds a node and a scale-down empties it. The 20 pods of the old, full node stay.
manifests: [cluster.yaml, apps.yaml]
pools: {only: {node.kubernetes.io/instance-type: [c6a.xlarge]}, consolidateAfter: 5m}
timeline:
  - scale: {name: small, replicas: 20}
  - wait: {until: running}
  - wait: {for: 1h}
  - scale: {name: core, replicas: 2}
  - wait: {until: running}
  - expect: {instances: 2}
  - measure: true
  - {after: 2m, scale: {name: core, replicas: 0}}
  - {after: 290s, expect: {removals: 0}}
  - wait: {for: 30m}
expect: {instances: 1, launches: 0, removals: 1, evictions: 0}

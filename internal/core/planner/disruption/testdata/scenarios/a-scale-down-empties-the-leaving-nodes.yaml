version: 1
description: Nine nodes are half used. The next scale-down takes its pods from the three that should go first, and evicts nothing.
pools: {only: {node.kubernetes.io/instance-type: [c6a.xlarge]}, annotations: {dovetail.sh/eviction-cost: "0.1"}}
manifests: [cluster.yaml, apps.yaml]
timeline:
  - scale: {name: holder, replicas: 9}
  - wait: {until: running}
  - scale: {name: core, replicas: 18}
  - wait: {until: running}
  - measure: true
  - scale: {name: holder, replicas: 0}
  - {after: 3m, expect: {instances: 9, steeredPods: {min: 6}, events: [{reason: Unconsolidatable, text: waiting has cost}]}}
  - scale: {name: core, replicas: 12}
  - wait: {for: 3m}
expect: {instances: {max: 6}, evictions: 0}

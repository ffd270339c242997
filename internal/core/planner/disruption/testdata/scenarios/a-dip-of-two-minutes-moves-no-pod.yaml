version: 1
description: The load falls by half, and is back within two minutes.
pools: {only: {node.kubernetes.io/instance-type: [c6a.xlarge]}}
manifests: [cluster.yaml, apps.yaml]
timeline:
  - scale: {name: holder, replicas: 9}
  - wait: {until: running}
  - scale: {name: core, replicas: 18}
  - wait: {until: running}
  - measure: true
  - scale: {name: holder, replicas: 0}
  - {after: 110s, scale: {name: core, replicas: 36}}
  - wait: {for: 1h}
expect: {instances: 9, evictions: 0, launches: 0, steeredPods: 0, noTaints: true}

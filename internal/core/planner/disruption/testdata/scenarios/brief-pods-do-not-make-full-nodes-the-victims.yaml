version: 1
description: Short-lived pods keep the two emptiest nodes from turning quiet. The full nodes stay, and one of the emptiest goes.
manifests: [cluster.yaml, apps.yaml]
pools: {only: {node.kubernetes.io/instance-type: [c6a.xlarge]}, consolidateAfter: 5m}
timeline:
  - scale: {name: core, replicas: 12}
  - wait: {until: running}
  - scale: {name: holder, replicas: 5}
  - wait: {until: running}
  - scale: {name: small, replicas: 2}
  - wait: {until: running}
  - expect: {instances: 5}
  - measure: true
  - scale: {name: holder, replicas: 0}
  - &come {after: 2m, scale: {name: brief, replicas: 2}}
  - &go {after: 2m, scale: {name: brief, replicas: 0}}
  - *come
  - *go
  - *come
  - *go
  - *come
  - *go
  - *come
  - *go
  - wait: {for: 30m}
expect: {instances: 4, evictions: {max: 2}}

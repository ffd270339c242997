version: 1
description: A node is empty and chosen for removal. Half a minute later a protected pod is bound to it.
manifests: [cluster.yaml, apps.yaml]
pools: {only: {node.kubernetes.io/instance-type: [c6a.xlarge]}}
timeline:
  - scale: {name: holder, replicas: 1}
  - wait: {until: running}
  - measure: true
  - scale: {name: holder, replicas: 0}
  - expect: {within: 2m, events: [{reason: DisruptionStarted}]}
  - {after: 30s, scale: {name: protected, replicas: 1}}
  - wait: {for: 10m}
expect:
  removals: 0
  launches: 0
  running: 1
  evictions: 0
  noTaints: true
  events:
    - {reason: DisruptionBlocked, text: 'Removal cancelled: pod default/protected-'}

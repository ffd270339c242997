version: 1
description: With no pool to run the successors, the nodes go all the same.
manifests: [cluster.yaml, apps.yaml]
nodes: {bootTime: 40s, podStartTime: 20s}
timeline:
  - wait: {until: running}
  - measure: true
  - delete: {kind: NodePool, name: default}
  - wait: {for: 1m}
expect: {instances: 0, noLeaks: true, events: [{reason: Downtime, text: no pool can launch}]}

version: 1
description: The tries grow rarer, and the neighbour that has moved is not moved back.
manifests: [cluster.yaml, apps.yaml]
nodes: {bootTime: 40s, podStartTime: 20s}
timeline:
  - wait: {until: running}
  - measure: true
  - slowPods: {selector: app=one, never: true}
  - patch: {kind: NodePool, name: default, merge: {spec: {template: {metadata: {labels: {rev: two}}}}}}
  - wait: {for: 1d}
expect: {surges: {max: 8}, evictions: {max: 2}, lowestReadyShare: 1, noLeaks: true, noTaints: true}

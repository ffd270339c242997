version: 1
description: Two single replicas move off a drifted node together.
manifests: [cluster.yaml, apps.yaml]
nodes: {bootTime: 40s, podStartTime: 20s}
timeline:
  - wait: {until: running}
  - measure: true
  - patch: {kind: NodePool, name: default, merge: {spec: {template: {metadata: {labels: {rev: two}}}}}}
  - wait: {for: 90s}
expect: {surges: 2, evictionsByCause: {Drifted: 2}, launches: 1, removals: 1, lowestReadyShare: 1, noLeaks: true, noTaints: true}

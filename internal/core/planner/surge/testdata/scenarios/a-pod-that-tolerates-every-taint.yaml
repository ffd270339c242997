version: 1
description: Its node is replaced, wherever the successor lands.
manifests: [cluster.yaml, apps.yaml]
nodes: {bootTime: 40s, podStartTime: 20s}
timeline:
  - scale: {name: filler, replicas: 0}
  - patch: {kind: Deployment, name: one, merge: {spec: {template: {spec: {tolerations: [{operator: Exists}]}}}}}
  - wait: {for: 30m}
  - wait: {until: running}
  - measure: true
  - patch: {kind: NodePool, name: default, merge: {spec: {template: {metadata: {labels: {rev: two}}}}}}
  - wait: {for: 10m}
expect: {running: 1, nodes: 1, removals: 1, lostPods: 0, noLeaks: true, noTaints: true}

version: 1
description: The old pod goes only once its successor is available.
manifests: [cluster.yaml, apps.yaml]
nodes: {bootTime: 40s, podStartTime: 20s}
timeline:
  - scale: {name: filler, replicas: 0}
  - patch: {kind: Deployment, name: one, merge: {spec: {minReadySeconds: 300}}}
  - wait: {until: running}
  - measure: true
  - patch: {kind: NodePool, name: default, merge: {spec: {template: {metadata: {labels: {rev: two}}}}}}
  - {after: 5m, expect: {running: 2, evictions: 0}}
  - wait: {for: 2m}
expect: {evictions: 1, lowestReadyShare: 1, noLeaks: true, noTaints: true}

version: 1
description: Consolidation leaves the pod alone for a day.
manifests: [cluster.yaml, apps.yaml]
nodes: {bootTime: 40s, podStartTime: 20s}
timeline:
  - wait: {until: running}
  - measure: true
  - slowPods: {selector: app=one, never: true}
  - scale: {name: filler, replicas: 0}
  - wait: {for: 12h}
expect: {surges: 1, evictions: 0, launches: 1, nodes: 1, lowestReadyShare: 1, noLeaks: true, noTaints: true}

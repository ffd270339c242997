version: 1
description: The Deployment is paused while its new node boots.
manifests: [cluster.yaml, apps.yaml]
nodes: {bootTime: 40s, podStartTime: 20s}
timeline:
  - wait: {until: running}
  - measure: true
  - scale: {name: filler, replicas: 0}
  - expect: {within: 10m, launches: 1}
  - patch: {kind: Deployment, name: one, merge: {spec: {paused: true}}}
  - wait: {for: 1h}
expect: {evictions: 0, launches: 1, nodes: 1, events: [{reason: DisruptionBlocked, text: leaves a gap}], lowestReadyShare: 1, noLeaks: true, noTaints: true}

version: 1
description: The drain waits, and ends once a successor is ready.
manifests: [cluster.yaml, apps.yaml]
nodes: {bootTime: 40s, podStartTime: 20s}
timeline:
  - scale: {name: filler, replicas: 0}
  - wait: {until: running}
  - measure: true
  - slowPods: {selector: app=one, never: true}
  - delete: {kind: Node, count: 1}
  - {after: 20m, expect: {evictions: 0, releasedPods: 0, events: [{reason: FailedDraining, text: keeps serving}]}}
  - recover: true
  - wait: {for: 30m}
expect: {surges: 2, evictions: 1, nodes: 1, lowestReadyShare: 1, noLeaks: true, noTaints: true}

version: 1
description: The pod is given back and serves on. Drift tries again later.
manifests: [cluster.yaml, apps.yaml]
nodes: {bootTime: 40s, podStartTime: 20s}
timeline:
  - scale: {name: filler, replicas: 0}
  - wait: {until: running}
  - measure: true
  - slowPods: {selector: app=one, never: true}
  - patch: {kind: NodePool, name: default, merge: {spec: {template: {metadata: {labels: {rev: two}}}}}}
  - {after: 15m, expect: {surges: 1, evictions: 0, running: 1, nodes: 1, noLeaks: true, noTaints: true, events: [{kind: Pod, reason: SuccessorNotReady, text: was not ready after 10m}]}}
  - recover: true
  - wait: {for: 35m}
expect: {surges: 2, evictions: 1, nodes: 1, lowestReadyShare: 1, noLeaks: true, noTaints: true}

version: 1
description: A successor gets as long as its Deployment gives a roll-out.
manifests: [cluster.yaml, apps.yaml]
nodes: {bootTime: 40s, podStartTime: 20s}
timeline:
  - scale: {name: filler, replicas: 0}
  - patch: {kind: Deployment, name: one, merge: {spec: {progressDeadlineSeconds: 1800}}}
  - wait: {until: running}
  - measure: true
  - slowPods: {startTime: 25m}
  - patch: {kind: NodePool, name: default, merge: {spec: {template: {metadata: {labels: {rev: two}}}}}}
  - wait: {for: 28m}
expect: {surges: 1, evictions: 1, launches: 1, removals: 1, lowestReadyShare: 1, noLeaks: true, noTaints: true}

version: 1
description: The last ready pod of a roll-out that is stuck is evicted in the end.
manifests: [cluster.yaml, apps.yaml]
nodes: {bootTime: 40s, podStartTime: 20s}
timeline:
  - scale: {name: filler, replicas: 0}
  - wait: {until: running}
  - measure: true
  - slowPods: {selector: app=one, never: true}
  - rollout: {name: one}
  - wait: {for: 20m}
  - patch: {kind: NodePool, name: default, merge: {spec: {template: {metadata: {labels: {rev: two}}}}}}
  - wait: {for: 10m}
expect: {surges: 0, removals: {min: 1}, events: [{reason: Downtime, text: is rolling out}]}

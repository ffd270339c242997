version: 1
description: Its released pod goes too, whatever its PDB asks.
manifests: [cluster.yaml, apps.yaml]
nodes: {bootTime: 40s, podStartTime: 20s}
timeline:
  - scale: {name: filler, replicas: 0}
  - apply: [{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: one}, spec: {minAvailable: 1, selector: {matchLabels: {app: one}}}}]
  - wait: {until: running}
  - measure: true
  - slowPods: {selector: app=one, never: true}
  - patch: {kind: NodePool, name: default, merge: {spec: {template: {metadata: {labels: {rev: two}}}}}}
  - expect: {within: 2m, releasedPods: 1}
  - scale: {name: one, replicas: 0}
  - {after: 5s, expect: {running: 0, releasedPods: 0}}
  - wait: {for: 5m}
expect: {instances: 0, noLeaks: true}

version: 1
description: The released pod serves until a pod of the new template is ready.
manifests: [cluster.yaml, apps.yaml]
nodes: {bootTime: 40s, podStartTime: 20s}
timeline:
  - scale: {name: filler, replicas: 0}
  - wait: {until: running}
  - measure: true
  - slowPods: {selector: app=one, never: true}
  - patch: {kind: NodePool, name: default, merge: {spec: {template: {metadata: {labels: {rev: two}}}}}}
  - expect: {within: 2m, releasedPods: 1}
  - rollout: {name: one}
  - wait: {for: 1m}
  - recover: true
  - wait: {for: 30m}
expect: {running: 1, nodes: 1, lowestReadyShare: 1, noLeaks: true, noTaints: true}

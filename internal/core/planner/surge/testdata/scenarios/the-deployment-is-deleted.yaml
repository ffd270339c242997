version: 1
description: Its released pod goes with it, even while the controller is down.
manifests: [cluster.yaml, apps.yaml]
nodes: {bootTime: 40s, podStartTime: 20s}
timeline:
  - scale: {name: filler, replicas: 0}
  - wait: {until: running}
  - measure: true
  - slowPods: {selector: app=one, never: true}
  - patch: {kind: NodePool, name: default, merge: {spec: {template: {metadata: {labels: {rev: two}}}}}}
  - expect: {within: 2m, releasedPods: 1}
  - stopController: {kill: true}
  - delete: {kind: Deployment, name: one}
  - wait: {for: 5s}
expect: {running: 0, releasedPods: 0}

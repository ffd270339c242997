version: 1
description: Neither drain relies on the pod of the other.
manifests: [cluster.yaml, apps.yaml]
pools: {capacityTypes: [spot]}
nodes: {bootTime: 40s, podStartTime: 20s}
timeline:
  - scale: {name: filler, replicas: 0}
  - patch: {kind: Deployment, name: one, merge: {spec: {template: {spec: {containers: [{name: app, ports: [{containerPort: 80, hostPort: 80}], resources: {requests: {cpu: 500m}}}]}}}}}
  - scale: {name: one, replicas: 2}
  - wait: {for: 30m}
  - wait: {until: running}
  - measure: true
  - interrupt: {}
  - {after: 0ms, interrupt: {}}
  - wait: {for: 4m}
expect: {running: 2, lostPods: 0, lowestReadyShare: {min: 0.5}, noLeaks: true}

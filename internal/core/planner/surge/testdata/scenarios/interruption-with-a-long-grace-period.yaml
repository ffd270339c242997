version: 1
description: The pod surges, although that leaves it only 30 seconds to stop.
manifests: [cluster.yaml, apps.yaml]
pools: {capacityTypes: [spot]}
nodes: {bootTime: 40s, podStartTime: 20s}
timeline:
  - patch: {kind: Deployment, name: one, merge: {spec: {template: {spec: {terminationGracePeriodSeconds: 600}}}}}
  - wait: {for: 30m}
  - wait: {until: running}
  - measure: true
  - interrupt: {}
  - wait: {for: 5m}
expect: {surges: 2, lostPods: 0, lowestReadyShare: 1, noLeaks: true, noTaints: true}

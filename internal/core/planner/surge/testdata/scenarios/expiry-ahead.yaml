version: 1
description: A node is replaced ahead of its expiry.
manifests: [cluster.yaml, apps.yaml]
nodes: {bootTime: 40s, podStartTime: 20s}
timeline:
  - patch: {kind: NodePool, name: default, merge: {spec: {template: {spec: {expireAfter: 1h}}}}}
  - wait: {until: running}
  - measure: true
  - wait: {for: 70m}
expect: {surges: 2, evictionsByCause: {Expiring: 2}, lowestReadyShare: 1, noLeaks: true, noTaints: true}

version: 1
description: A budget keeps the node until it has expired, and its drain surges.
manifests: [cluster.yaml, apps.yaml]
nodes: {bootTime: 40s, podStartTime: 20s}
timeline:
  - patch: {kind: NodePool, name: default, merge: {spec: {template: {spec: {expireAfter: 1h}}, disruption: {budgets: [{nodes: "0"}]}}}}
  - wait: {until: running}
  - measure: true
  - wait: {for: 70m}
expect: {surges: 2, evictionsByCause: {Expired: 2}, launches: 1, lowestReadyShare: 1, noLeaks: true, noTaints: true}

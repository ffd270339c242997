version: 1
description: No budget lets the node go ahead of its expiry, so it goes at its expiry.
manifests: [cluster.yaml, apps.yaml]
pools: {only: {node.kubernetes.io/instance-type: [c6a.xlarge]}}
timeline:
  - patch: {kind: NodePool, name: default, merge: {spec: {template: {spec: {expireAfter: 2h}}, disruption: {budgets: [{nodes: "0"}]}}}}
  - scale: {name: core, replicas: 4}
  - wait: {until: running}
  - measure: true
  - {at: 119m, expect: {launches: 0}}
  - wait: {for: 3m}
expect: {removals: 1, launches: 1, running: 4, lostPods: 0}

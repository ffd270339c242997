version: 1
description: 30 nodes reach their expireAfter together. They are replaced before that, launch first, three at a time.
manifests: [cluster.yaml, apps.yaml]
pools: {only: {node.kubernetes.io/instance-type: [c6a.xlarge]}}
controller: {env: {SUBNET_REFRESH_INTERVAL: 6h}}
nodes: {bootTime: 45s}
timeline:
  - patch: {kind: NodePool, name: default, merge: {spec: {template: {spec: {expireAfter: 20h}}, disruption: {budgets: [{nodes: 10%}]}}}}
  - scale: {name: core, replicas: 120}
  - wait: {until: running}
  - measure: true
  - {at: 17h50m, expect: {instances: 30, launches: 0}}
  - {at: 19h50m, expect: {removals: 30}}
  - wait: {for: 1h}
expect:
  launches: 30
  peakInstances: {max: 34}
  mostEvictionsOfOnePod: 1
  longestPendingSeconds: {max: 5}
  noEvents:
    - {text: Expired}

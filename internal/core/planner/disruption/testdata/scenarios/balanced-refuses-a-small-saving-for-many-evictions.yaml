version: 1
description: A swap that saves 11% moves every pod of the pool. Balanced refuses it, and the default policy makes it.
manifests: [cluster.yaml, apps.yaml]
pools: {only: {node.kubernetes.io/instance-type: [m6a.xlarge]}, consolidationPolicy: Balanced}
timeline:
  - scale: {name: core, replicas: 4}
  - wait: {until: running}
  - measure: true
  - patch: {kind: NodePool, name: default, merge: {spec: {template: {spec: {requirements: [{key: node.kubernetes.io/instance-type, operator: In, values: [m6a.xlarge, c6a.xlarge]}, {key: karpenter.sh/capacity-type, operator: In, values: [on-demand]}]}}}}}
  - {after: 1h, expect: {evictions: 0, events: [{text: the policy Balanced requires}]}}
  - patch: {kind: NodePool, name: default, merge: {spec: {disruption: {consolidationPolicy: WhenEmptyOrUnderutilized}}}}
  - wait: {for: 45m}
expect: {instanceTypes: [c6a.xlarge], evictions: 4}

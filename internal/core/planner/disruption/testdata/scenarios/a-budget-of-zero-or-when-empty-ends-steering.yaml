version: 1
description: A pool that may not be consolidated is not steered.
pools: {only: {node.kubernetes.io/instance-type: [c6a.xlarge]}, annotations: {dovetail.sh/eviction-cost: "0.1"}}
manifests: [cluster.yaml, apps.yaml]
timeline:
  - scale: {name: holder, replicas: 9}
  - wait: {until: running}
  - scale: {name: core, replicas: 18}
  - wait: {until: running}
  - measure: true
  - scale: {name: holder, replicas: 0}
  - {after: 3m, expect: {steeredPods: {min: 6}}}
  - patch: {kind: NodePool, name: default, merge: {spec: {disruption: {budgets: [{nodes: "0"}]}}}}
  - {after: 30s, expect: {steeredPods: 0, noTaints: true}}
  - patch: {kind: NodePool, name: default, merge: {spec: {disruption: {budgets: [{nodes: 50%}]}}}}
  - {after: 30s, expect: {steeredPods: {min: 6}}}
  - patch: {kind: NodePool, name: default, merge: {spec: {disruption: {consolidationPolicy: WhenEmpty}}}}
  - wait: {for: 30s}
expect: {steeredPods: 0, noTaints: true, evictions: 0}

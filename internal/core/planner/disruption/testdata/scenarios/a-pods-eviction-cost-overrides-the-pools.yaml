version: 1
description: The pool's evictions are free, but these pods cost more to move than three hours save.
pools: {only: {node.kubernetes.io/instance-type: [c6a.xlarge]}, consolidateAfter: 2m, annotations: {dovetail.sh/eviction-cost: "0"}}
manifests: [cluster.yaml, apps.yaml]
timeline:
  - scale: {name: holder, replicas: 9}
  - wait: {until: running}
  - scale: {name: core, replicas: 18}
  - wait: {until: running}
  - measure: true
  - scale: {name: holder, replicas: 0}
  - patch: {kind: Pod, selector: app=core, merge: {metadata: {annotations: {dovetail.sh/eviction-cost: $5}}}}
  - {after: 6h, expect: {evictions: 0, noTaints: true, events: [{text: "paying back the move's cost within 3 hours requires"}]}}
  - patch: {kind: Pod, selector: app=core, merge: {metadata: {annotations: {dovetail.sh/eviction-cost: dear}}}}
  - wait: {for: 3m}
expect: {instances: 5, events: [{kind: Pod, text: "dovetail.sh/eviction-cost is \"dear\""}]}

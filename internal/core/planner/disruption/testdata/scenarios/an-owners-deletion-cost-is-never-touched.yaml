version: 1
description: The owner sets a cost on pods that Dovetail has marked. Dovetail takes its marks off the whole workload.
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
  - patch: {kind: Pod, selector: app=core, count: 12, merge: {metadata: {annotations: {controller.kubernetes.io/pod-deletion-cost: "7"}}}}
  - wait: {for: 1m}
expect: {steeredPods: 0, evictions: 0}

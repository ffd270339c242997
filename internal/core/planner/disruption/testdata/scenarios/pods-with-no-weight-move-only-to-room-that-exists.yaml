version: 1
description: Nodes whose pods cost nothing to evict count as empty, but only as far as the pods fit on other nodes.
pools: {only: {node.kubernetes.io/instance-type: [c6a.xlarge]}}
manifests: [cluster.yaml, apps.yaml]
timeline:
  - patch: {kind: NodePool, name: default, merge: {spec: {disruption: {consolidationPolicy: WhenEmpty}}}}
  - scale: {name: holder, replicas: 3}
  - wait: {until: running}
  - scale: {name: core, replicas: 6}
  - wait: {until: running}
  - patch: {kind: Deployment, name: core, merge: {spec: {template: {metadata: {annotations: {controller.kubernetes.io/pod-deletion-cost: "-2147483647"}}}}}}
  - wait: {for: 10m}
  - patch: {kind: Pod, selector: app=core, merge: {metadata: {annotations: {dovetail.sh/eviction-cost: "5"}}}}
  - measure: true
  - scale: {name: holder, replicas: 0}
  - {after: 30m, expect: {evictions: 0}}
  - patch: {kind: Pod, selector: app=core, merge: {metadata: {annotations: {dovetail.sh/eviction-cost: null}}}}
  - wait: {for: 1h}
expect: {running: 6, instances: 2, launches: 0, evictionsByCause: {Empty: {min: 1}}, mostEvictionsOfOnePod: 1}

version: 1
description: With steering off nothing is marked, and the nodes go by eviction once waiting has cost as much.
pools: {only: {node.kubernetes.io/instance-type: [c6a.xlarge]}, annotations: {dovetail.sh/eviction-cost: "0.1"}}
controller: {args: [--steer-pods=false]}
manifests: [cluster.yaml, apps.yaml]
timeline:
  - scale: {name: holder, replicas: 9}
  - wait: {until: running}
  - scale: {name: core, replicas: 18}
  - wait: {until: running}
  - measure: true
  - scale: {name: holder, replicas: 0}
  - {after: 3m, expect: {steeredPods: 0, noTaints: true}}
  - {after: 70m, expect: {instances: 9, evictions: 0}}
  - wait: {for: 20m}
expect: {instances: 5, evictions: 8, mostEvictionsOfOnePod: 1, noTaints: true}

version: 1
description: The load returns before the move is due. The marks go, also after a crash.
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
  - restart: {kill: true}
  - scale: {name: core, replicas: 36}
  - wait: {for: 8m}
expect: {instances: 9, evictions: 0, launches: 0, steeredPods: 0, noTaints: true}

version: 1
description: Pods prefer to be apart, spread over zones or on one category. Consolidation keeps what launching gave them.
manifests: [cluster.yaml, apps.yaml]
pools: {maxVCPUs: 8}
timeline:
  - scale: {name: shy, replicas: 4}
  - scale: {name: soft, replicas: 6}
  - scale: {name: choosy, replicas: 2}
  - wait: {until: running}
  - expect: {instances: {min: 3}}
  - measure: true
  - wait: {for: 2h}
expect: {running: 12, launches: 0, removals: 0, evictions: 0}

version: 1
description: A consolidation waits for a node that will never join, and has all of the budget. Drift takes over after two minutes.
manifests: [cluster.yaml, apps.yaml]
pools: {only: {node.kubernetes.io/instance-type: [c6a.large, c6a.xlarge]}}
nodes: {faults: [{never: join, instanceTypes: [c6a.large]}]}
timeline:
  - scale: {name: small, replicas: 20}
  - wait: {until: running}
  - scale: {name: small, replicas: 8}
  - expect: {within: 10m, instances: 2}
  - measure: true
  - patch: {kind: NodePool, name: default, merge: {spec: {template: {spec: {requirements: [{key: node.kubernetes.io/instance-type, operator: In, values: [m6a.large]}]}}}}}
  - wait: {for: 4m}
expect: {instanceTypes: [m6a.large], evictions: 8, noTaints: true}

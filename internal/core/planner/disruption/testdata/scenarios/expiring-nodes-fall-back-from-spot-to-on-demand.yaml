version: 1
description: Spot is short when two nodes near their end. They are replaced ahead of it, and a quarter of the pods is down at most.
manifests: [cluster.yaml, apps.yaml]
pools: {capacityTypes: [spot, on-demand], only: {node.kubernetes.io/instance-type: [c6a.xlarge, m6a.xlarge]}}
nodes: {bootTime: 45s}
timeline:
  - patch: {kind: NodePool, name: default, merge: {spec: {template: {spec: {expireAfter: 1h}}}}}
  - scale: {name: core, replicas: 8}
  - wait: {until: running}
  - measure: true
  - shortage: {capacityType: spot}
  - wait: {for: 65m}
expect: {evictionsByCause: {Expiring: 8}, lowestReadyShare: {min: 0.75}, capacityTypes: [on-demand], noEvents: [{text: Expired}]}

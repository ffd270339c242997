version: 1
description: The pod is released only once its own new node is ready.
manifests: [cluster.yaml, apps.yaml]
pools: {maxVCPUs: 2, capacityTypes: [spot]}
nodes: {bootTime: 40s, podStartTime: 20s}
timeline:
  - patch: {kind: Deployment, name: one, merge: {spec: {template: {spec: {priorityClassName: system-cluster-critical, nodeSelector: {topology.kubernetes.io/zone: us-east-1a}, containers: [{name: app, resources: {requests: {cpu: 1500m}}}]}}}}}
  - patch: {kind: Deployment, name: filler, merge: {spec: {template: {spec: {nodeSelector: {topology.kubernetes.io/zone: us-east-1a}}}}}}
  - wait: {for: 30m}
  - wait: {until: running}
  - measure: true
  - delete: {kind: Node, count: 1}
  - wait: {for: 5m}
  - delete: {kind: Node}
  - wait: {for: 5m}
  - interrupt: {}
  - wait: {for: 5m}
  - interrupt: {}
  - wait: {for: 5m}
expect: {lostPods: 0, lowestReadyShare: 1, noLeaks: true, noTaints: true}

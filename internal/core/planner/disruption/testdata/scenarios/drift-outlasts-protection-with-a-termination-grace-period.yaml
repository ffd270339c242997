version: 1
description: A drifted node with a grace period is replaced although its pod is protected. The pod runs until the deadline is near.
manifests: [cluster.yaml, apps.yaml]
pools: {only: {node.kubernetes.io/instance-type: [c6a.xlarge]}}
timeline:
  - patch: {kind: NodePool, name: default, merge: {spec: {template: {spec: {terminationGracePeriod: 1h}}}}}
  - scale: {name: protected, replicas: 1}
  - scale: {name: core, replicas: 2}
  - wait: {until: running}
  - measure: true
  - patch: {kind: NodePool, name: default, merge: {spec: {template: {metadata: {labels: {generation: second}}}}}}
  - {at: 58m, expect: {evictions: 2, removals: 0, running: 3}}
  - wait: {for: 10m}
expect: {launches: 1, removals: 1, instances: 1, running: 3, noTaints: true}

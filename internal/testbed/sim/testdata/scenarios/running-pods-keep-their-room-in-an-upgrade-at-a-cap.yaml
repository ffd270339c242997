version: 1
description: Pods that a cap holds do not take a drifted node's replacement, not even across a crash. The single replica surges.
manifests:
  - ../../../../../examples/workloads/cluster.yaml
  - ../../../../../test/e2e/testdata/manifests/apps.yaml
  - {apiVersion: autoscaling.x-k8s.io/v1beta1, kind: CapacityQuota, metadata: {name: all}, spec: {limits: {resources: {nodes: 1}}}}
pools: {only: {node.kubernetes.io/instance-type: [c6a.xlarge]}}
timeline:
  - scale: {name: core, replicas: 2}
  - scale: {name: solo, replicas: 1}
  - wait: {until: running}
  - scale: {name: small, replicas: 60}
  - {after: 1m, expect: {running: 9}}
  - patch: {kind: NodePool, merge: {spec: {template: {metadata: {labels: {round: two}}}}}}
  - expect: {within: 5m, evictions: {min: 1}}
  - restart: {kill: true}
  - wait: {for: 15m}
expect: {running: 9, instances: 1, launches: 2, removals: 1, evictions: 9, noTaints: true}

version: 1
description: A replacement beyond the pool's limit stays reserved for its pods, although they start so slowly that an opening taint would lapse.
manifests:
  - ../../../../../examples/workloads/cluster.yaml
  - ../../../../../test/e2e/testdata/manifests/apps.yaml
  - {apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: core}, spec: {maxUnavailable: 1, selector: {matchLabels: {app: core}}}}
pools: {only: {node.kubernetes.io/instance-type: [c6a.xlarge]}}
nodes: {podStartTime: 4m}
timeline:
  - patch: {kind: NodePool, merge: {spec: {limits: {cpu: 4}}}}
  - scale: {name: core, replicas: 3}
  - wait: {until: running, timeout: 15m}
  # Several of these would run in the room of one pod that has lost it.
  - patch: {kind: Deployment, name: small, merge: {spec: {replicas: 20, template: {spec: {containers: [{name: app, image: app, resources: {requests: {memory: 900Mi}}}]}}}}}
  - {after: 6m, expect: {running: 3}}
  - patch: {kind: NodePool, merge: {spec: {template: {metadata: {labels: {round: two}}}}}}
  - wait: {for: 30m}
expect: {running: 3, instances: 1, launches: 2, removals: 1, evictions: 3, noTaints: true}

version: 1
description: A replacement beyond a limit is kept for its pods although its startup taint outlasts an opening taint.
manifests:
  - ../../../../../examples/workloads/cluster.yaml
  - ../../../../../test/e2e/testdata/manifests/apps.yaml
pools: {only: {node.kubernetes.io/instance-type: [c6a.xlarge]}}
nodes: {agentTime: 8m}
timeline:
  - patch: {kind: NodePool, merge: {spec: {limits: {cpu: 4}, template: {spec: {startupTaints: [{key: example.com/agent, effect: NoSchedule}]}}}}}
  - scale: {name: core, replicas: 3}
  - wait: {until: running, timeout: 15m}
  # Several of these would run in the room of one pod that has lost it.
  - patch: {kind: Deployment, name: small, merge: {spec: {replicas: 20, template: {spec: {containers: [{name: app, image: app, resources: {requests: {memory: 900Mi}}}]}}}}}
  - {after: 2m, expect: {running: 3}}
  - patch: {kind: NodePool, merge: {spec: {template: {metadata: {labels: {round: two}}}}}}
  - wait: {for: 30m}
expect: {running: 3, instances: 1, launches: 2, removals: 1, evictions: 3, noTaints: true}

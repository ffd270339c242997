version: 1
description: One node is bought for two pods, and more arrive while it boots. Its startup taint keeps the daemon off for a minute.
manifests: [../../../../../examples/workloads/cluster.yaml, ../../../../../test/e2e/testdata/manifests/apps.yaml, ../../../../../test/e2e/testdata/manifests/agent.yaml]
pools: {only: {node.kubernetes.io/instance-type: [c6a.xlarge]}}
nodes: {bootTime: 45s, agentTime: 1m}
timeline:
  - patch: {kind: NodePool, name: default, merge: {spec: {template: {spec: {startupTaints: [{key: example.com/agent, effect: NoSchedule}]}}}}}
  - scale: {name: core, replicas: 2}
  - {after: 40s, scale: {name: core, replicas: 4}}
  - wait: {for: 10m}
expect: {running: 4, pendingDaemons: 0, launches: 2, evictions: 0}

version: 1
description: With --nominate-pods=false the first node opens to three pods, which leave its daemon no room.
manifests: [../../../../../examples/workloads/cluster.yaml, ../../../../../test/e2e/testdata/manifests/apps.yaml, ../../../../../test/e2e/testdata/manifests/agent.yaml]
pools: {only: {node.kubernetes.io/instance-type: [c6a.xlarge]}}
controller: {args: [--nominate-pods=false]}
nodes: {bootTime: 45s}
timeline:
  - scale: {name: core, replicas: 2}
  - {after: 30s, scale: {name: core, replicas: 4}}
  - wait: {for: 1h}
expect: {running: 4, pendingDaemons: 0, instances: 2, events: [{text: has no room for default/agent}]}

version: 1
description: A daemon grows beyond every type, and nothing moves. Then it asks for what only a larger type has, and the node is replaced by one.
manifests: [../../../../../examples/workloads/cluster.yaml, ../../../../../test/e2e/testdata/manifests/apps.yaml, ../../../../../test/e2e/testdata/manifests/agent.yaml]
pools: {only: {node.kubernetes.io/instance-type: [c6a.xlarge, c6a.2xlarge]}}
nodes: {bootTime: 45s}
timeline:
  - scale: {name: core, replicas: 2}
  - wait: {until: running}
  - measure: true
  - patch: {kind: DaemonSet, name: agent, json: [{op: replace, path: /spec/template/spec/containers/0/resources/requests/cpu, value: "20"}]}
  - {after: 1h, expect: {running: 2, pendingDaemons: 1, launches: 0, evictions: 0, noTaints: true}}
  - patch: {kind: DaemonSet, name: agent, json: [{op: replace, path: /spec/template/spec/containers/0/resources/requests/cpu, value: "5"}]}
  - wait: {for: 30m}
expect: {running: 2, pendingDaemons: 0, launches: 1, instanceTypes: [c6a.2xlarge]}

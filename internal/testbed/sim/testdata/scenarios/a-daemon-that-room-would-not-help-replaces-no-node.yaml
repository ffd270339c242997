version: 1
description: The daemon needs a pod beside it that does not exist, so pods fill its room. A new node would fare no better.
manifests: [../../../../../examples/workloads/cluster.yaml, ../../../../../test/e2e/testdata/manifests/apps.yaml, ../../../../../test/e2e/testdata/manifests/agent.yaml]
pools: {only: {node.kubernetes.io/instance-type: [c6a.xlarge]}}
nodes: {bootTime: 45s}
timeline:
  - patch:
      kind: DaemonSet
      name: agent
      merge: {spec: {template: {spec: {affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: absent}}}]}}}}}}
  - scale: {name: core, replicas: 2}
  - wait: {until: running}
  - scale: {name: core, replicas: 3}
  - wait: {for: 1h}
expect: {running: 3, pendingDaemons: 1, instances: 1, evictions: 0}

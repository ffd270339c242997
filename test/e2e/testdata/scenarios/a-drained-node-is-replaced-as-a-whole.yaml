version: 1
description: Someone drains one node of a full fleet, two pods at a time. One node is bought and no other pod moves.
manifests:
  - ../../../../examples/workloads/cluster.yaml
  - ../manifests/apps.yaml
  - {apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: medium}, spec: {maxUnavailable: 2, selector: {matchLabels: {app: medium}}}}
pools: {maxVCPUs: 4, consolidateAfter: 3s, only: {karpenter.k8s.aws/instance-category: [c, m]}}
nodes: {bootTime: 2s}
timeline:
  - scale: {name: medium, replicas: 32}
  - wait: {until: running, timeout: 6m}
  - expect: {instances: 4, instanceTypes: [m*.xlarge]}
  - measure: true
  - drain: {}
  - expect: {within: 6m, removals: {min: 1}, running: 32}
  - wait: {until: settled, quiet: 22s, timeout: 6m}
expect: {within: 7m, launches: 1, evictions: 0, instances: 4, running: 32, noTaints: true}

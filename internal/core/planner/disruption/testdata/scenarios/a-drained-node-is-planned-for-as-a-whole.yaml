version: 1
description: Someone drains one node of a full fleet, two pods at a time. One like it is bought, and no other pod moves.
manifests: [cluster.yaml, apps.yaml]
pools: {maxVCPUs: 4, only: {karpenter.k8s.aws/instance-category: [c, m]}}
nodes: {bootTime: 45s, podStartTime: 10s}
timeline:
  - apply: [{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: medium}, spec: {maxUnavailable: 2, selector: {matchLabels: {app: medium}}}}]
  - scale: {name: medium, replicas: 48}
  - wait: {until: running}
  - expect: {instances: 6, instanceTypes: [m*.xlarge]}
  - wait: {for: 10m}
  - measure: true
  - drain: {}
  - wait: {for: 2h}
expect: {running: 48, instances: 6, instanceTypes: [m*.xlarge], launches: 1, removals: 1, evictions: 0, noTaints: true}

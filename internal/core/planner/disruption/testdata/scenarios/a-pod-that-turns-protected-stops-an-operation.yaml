version: 1
description: Pods are annotated while their replacement boots. None is evicted.
manifests: [cluster.yaml, apps.yaml]
pools: {only: {node.kubernetes.io/instance-type: [c6a.large, c6a.xlarge]}}
nodes: {bootTime: 45s}
timeline:
  - scale: {name: small, replicas: 20}
  - wait: {until: running}
  - measure: true
  - scale: {name: small, replicas: 8}
  - expect: {within: 10m, launches: 1}
  - patch: {kind: Pod, count: 1, merge: {metadata: {annotations: {karpenter.sh/do-not-disrupt: 2h}}}}
  - {after: 1h, expect: {instanceTypes: [c6a.xlarge], evictions: 0, noTaints: true}}
  - wait: {for: 70m}
expect: {instanceTypes: [c6a.large], evictions: 8}

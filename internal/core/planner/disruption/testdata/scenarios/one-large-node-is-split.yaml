version: 1
description: A large node holds a little more than half of what it could. Two smaller ones replace it.
manifests: [cluster.yaml, apps.yaml]
pools: {only: {node.kubernetes.io/instance-type: [c6a.large, c6a.2xlarge, c6a.4xlarge]}}
timeline:
  - patch: {kind: Deployment, name: holder, merge: {spec: {template: {spec: {nodeSelector: {karpenter.k8s.aws/instance-size: 4xlarge}}}}}}
  - scale: {name: holder, replicas: 1}
  - wait: {until: running}
  - scale: {name: core, replicas: 9}
  - wait: {until: running}
  - measure: true
  - scale: {name: holder, replicas: 0}
  - wait: {for: 15m}
expect: {instances: 2, instanceTypes: [c6a.large, c6a.2xlarge], evictions: 9, mostEvictionsOfOnePod: 1}

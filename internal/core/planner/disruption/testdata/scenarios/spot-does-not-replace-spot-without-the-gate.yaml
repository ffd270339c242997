version: 1
description: A large spot node is left with two pods.
manifests: [cluster.yaml, apps.yaml]
pools: {capacityTypes: [spot]}
timeline:
  - patch: {kind: Deployment, name: holder, merge: {spec: {template: {spec: {nodeSelector: {karpenter.k8s.aws/instance-size: 4xlarge}}}}}}
  - scale: {name: holder, replicas: 1}
  - wait: {until: running}
  - scale: {name: core, replicas: 2}
  - wait: {until: running}
  - measure: true
  - scale: {name: holder, replicas: 0}
  - wait: {for: 1h}
expect:
  launches: 0
  evictions: 0
  events:
    - {reason: Unconsolidatable, text: SpotToSpotConsolidation}

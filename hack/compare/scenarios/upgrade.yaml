version: 1
description: A new AMI replaces every node under 461 pods, which take 10 seconds to start.
manifests: [../../../examples/workloads/cluster.yaml]
pools: {maxVCPUs: 32}
nodes: {bootTime: 20s, podStartTime: 10s}
timeline:
  - wait: {until: poolsReady, timeout: 2m}
  - apply: [../../../examples/workloads/web.yaml]
  - wait: {until: running}
  # So that tidying the first fleet is not counted.
  - wait: {for: 90s}
  - measure: true
  - patch: {kind: EC2NodeClass, name: default, merge: {spec: {amiSelectorTerms: [{alias: al2023@v20260801}]}}}

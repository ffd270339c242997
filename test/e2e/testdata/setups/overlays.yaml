version: 1
description: One overlay makes a type the cheapest, and another clashes with it.
manifests: [../../../../examples/workloads/cluster.yaml, ../manifests/apps.yaml, ../manifests/overlays.yaml]
nodes: {bootTime: 1s}
controller: {env: {FEATURE_GATES: NodeOverlay=true}}
timeline:
  - scale: {name: small, replicas: 1}
expect: {within: 6m, running: 1, instanceTypes: [r5.xlarge], events: [{kind: NodeOverlay, text: same weight}]}

version: 1
description: The controller is killed while the replacement boots, and again among the evictions.
manifests: [cluster.yaml, apps.yaml]
pools: {only: {node.kubernetes.io/instance-type: [c6a.large, c6a.xlarge]}}
nodes: {bootTime: 45s, podStartTime: 10s}
timeline:
  - scale: {name: small, replicas: 20}
  - wait: {until: running}
  - measure: true
  - scale: {name: small, replicas: 8}
  - expect: {within: 10m, launches: 1}
  # The controller saves its history a moment after the launch. Losing it has a test of its own.
  - {after: 5s, restart: {kill: true}}
  - expect: {within: 2m, evictions: {min: 2, max: 6}}
  - restart: {kill: true}
  - wait: {for: 10m}
expect: {instanceTypes: [c6a.large], launches: 1, evictions: 8, lowestReadyShare: {min: 0.75}, noTaints: true, noLeaks: true}

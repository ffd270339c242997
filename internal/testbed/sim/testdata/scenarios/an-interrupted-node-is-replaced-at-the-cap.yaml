version: 1
description: At the cap, a spot node's replacement is launched on the notice, so a PDB does not keep pods on it until it ends.
manifests:
  - ../../../../../examples/workloads/cluster.yaml
  - ../../../../../test/e2e/testdata/manifests/apps.yaml
  - {apiVersion: autoscaling.x-k8s.io/v1beta1, kind: CapacityQuota, metadata: {name: all}, spec: {limits: {resources: {nodes: 1}}}}
  - {apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: small}, spec: {maxUnavailable: 1, selector: {matchLabels: {app: small}}}}
pools: {capacityTypes: [spot]}
timeline:
  - scale: {name: small, replicas: 4}
  - wait: {until: running}
  - interrupt: {}
  - wait: {for: 3m}
expect: {running: 4, instances: 1, launches: 2, peakInstances: 2, lostPods: 0}

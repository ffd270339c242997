version: 1
description: Replicas that must share a node and would rather be apart get one node that holds them all.
manifests:
  - ../../../../../examples/workloads/cluster.yaml
  - {apiVersion: apps/v1, kind: Deployment, metadata: {name: w}, spec: {replicas: 3, selector: {matchLabels: {app: w}}, template: {metadata: {labels: {app: w}}, spec: {containers: [{name: c, image: x, resources: {requests: {cpu: 1200m, memory: 1Gi}}}], affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: w}}}]}}, topologySpreadConstraints: [{maxSkew: 1, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: ScheduleAnyway, labelSelector: {matchLabels: {app: w}}}]}}}}
timeline:
  - wait: {for: 10m}
expect: {running: 3, launches: 1}

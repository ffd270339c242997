version: 1
description: A CapacityQuota that is there before the controller allows one of two nodes.
manifests:
  - ../../../../examples/workloads/cluster.yaml
  - ../manifests/apps.yaml
  - ../manifests/capacityquota-crd.yaml
  - {apiVersion: autoscaling.x-k8s.io/v1alpha1, kind: CapacityQuota, metadata: {name: all}, spec: {limits: {resources: {nodes: 1}}}}
nodes: {bootTime: 1s}
timeline:
  - scale: {name: solo, replicas: 2}
expect: {within: 6m, running: 1, pending: 1}

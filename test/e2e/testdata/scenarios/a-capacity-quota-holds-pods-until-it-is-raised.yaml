version: 1
description: A CapacityQuota's CRD is installed while the controller runs. The quota holds a pod, also after a restart, until it is raised.
manifests: [../../../../examples/workloads/cluster.yaml, ../manifests/apps.yaml]
nodes: {bootTime: 1s}
timeline:
  - wait: {until: poolsReady}
  - apply:
      - ../manifests/capacityquota-crd.yaml
      - {apiVersion: autoscaling.x-k8s.io/v1alpha1, kind: CapacityQuota, metadata: {name: all}, spec: {limits: {resources: {nodes: 1}}}}
      # The warning about this one shows that the controller has found the CRD.
      - apiVersion: autoscaling.x-k8s.io/v1alpha1
        kind: CapacityQuota
        metadata: {name: typo}
        spec: {selector: {matchExpressions: [{key: team, operator: Is}]}, limits: {resources: {nodes: 100}}}
  - expect: {within: 6m, events: [{kind: CapacityQuota, reason: CapInvalid}]}
  - scale: {name: solo, replicas: 2}
  - expect: {within: 6m, running: 1, pending: 1, events: [{reason: FailedScheduling, text: CapacityQuota all caps nodes at 1}]}
  - restart: {}
  - {after: 8s, expect: {launches: 1}}
  - patch: {kind: CapacityQuota, name: all, merge: {spec: {limits: {resources: {nodes: 2}}}}}
expect: {within: 6m, running: 2, launches: 2}

version: 1
description: Karpenter left the lowest cost on every pod. It is removed, and the pods keep their weight.
manifests: [cluster.yaml, apps.yaml]
pools: {only: {node.kubernetes.io/instance-type: [c6a.large]}, consolidationPolicy: WhenEmpty}
timeline:
  - scale: {name: small, replicas: 16}
  - expect: {within: 3m, running: 16, nodes: 2}
  - scale: {name: small, replicas: 8}
  - wait: {for: 5m}
  - expect: {nodes: 2}
  - stopController: {}
  - patch:
      kind: Pod
      merge:
        metadata:
          annotations: {controller.kubernetes.io/pod-deletion-cost: "-2147483648"}
          managedFields:
            - {manager: karpenter, operation: Update, fieldsType: FieldsV1, fieldsV1: {"f:metadata": {"f:annotations": {"f:controller.kubernetes.io/pod-deletion-cost": {}}}}}
  - recover: true
  - wait: {for: 10m}
expect: {nodes: 2, evictions: 0, steeredPods: 0}

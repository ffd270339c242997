version: 1
description: The owner gave every pod the lowest cost, so a node whose pods fit elsewhere counts as empty.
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
            - {manager: kubectl, operation: Update, fieldsType: FieldsV1, fieldsV1: {"f:metadata": {"f:annotations": {"f:controller.kubernetes.io/pod-deletion-cost": {}}}}}
  - recover: true
  - wait: {for: 10m}
expect: {nodes: 1, running: 8}

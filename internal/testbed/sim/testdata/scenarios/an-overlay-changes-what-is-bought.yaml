version: 1
description: A NodeOverlay makes one type the cheapest, and so that is bought.
manifests:
  - ../../../../../examples/workloads/cluster.yaml
  - ../../../../../test/e2e/testdata/manifests/apps.yaml
  - apiVersion: karpenter.sh/v1alpha1
    kind: NodeOverlay
    metadata: {name: discount}
    spec:
      requirements: [{key: node.kubernetes.io/instance-type, operator: In, values: [r5.xlarge]}]
      priceAdjustment: -90%
controller: {env: {FEATURE_GATES: NodeOverlay=true}}
timeline:
  - scale: {name: core, replicas: 1}
expect: {within: 1m, running: 1, instanceTypes: [r5.xlarge]}

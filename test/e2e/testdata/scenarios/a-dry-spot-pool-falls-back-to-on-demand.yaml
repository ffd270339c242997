version: 1
description: The preferred spot pool runs dry after three of six nodes. The rest launch on-demand at once.
manifests:
  - ../../../../examples/workloads/cluster.yaml
  - ../manifests/apps.yaml
  - apiVersion: karpenter.sh/v1
    kind: NodePool
    metadata: {name: spot}
    spec:
      weight: 100
      template:
        spec:
          nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}
          requirements:
            - {key: karpenter.sh/capacity-type, operator: In, values: [spot]}
            - {key: karpenter.k8s.aws/instance-category, operator: In, values: [c, m, r]}
nodes: {bootTime: 1s}
timeline:
  - wait: {until: poolsReady, timeout: 6m}
  - shortage: {capacityType: spot, remaining: 3}
  - scale: {name: solo, replicas: 6}
  # An offering rests for three minutes, so no pod waits for a retry of spot.
  - expect: {within: 170s, running: 6, launches: 6, noLeaks: true, events: [{reason: InsufficientCapacityError}]}
  # This fails unless the first three were spot.
  - interrupt: {count: 3, notice: 10m}
expect: {within: 6m, running: 6, instances: 6, capacityTypes: [on-demand], lostPods: 0, noLeaks: true}

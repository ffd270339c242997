version: 1
description: A static pool gets its nodes with no pod, keeps them although they are empty, and follows its replicas down.
manifests:
  - ../../../../examples/workloads/cluster.yaml
  - apiVersion: karpenter.sh/v1
    kind: NodePool
    metadata: {name: static}
    spec:
      replicas: 2
      template:
        spec:
          nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}
          startupTaints: [{key: node.cilium.io/agent-not-ready, effect: NoExecute}]
          requirements: [{key: node.kubernetes.io/instance-type, operator: In, values: [m5.large]}]
pools: {consolidateAfter: 0s}
nodes: {bootTime: 1s}
controller: {env: {FEATURE_GATES: StaticCapacity=true}}
timeline:
  - expect: {within: 6m, nodes: 2, events: [{reason: Unconsolidatable, text: replicas}]}
  - scale: {kind: NodePool, name: static, replicas: 1}
expect: {within: 6m, instances: 1, nodeClaims: 1, launches: 2, noLeaks: true}

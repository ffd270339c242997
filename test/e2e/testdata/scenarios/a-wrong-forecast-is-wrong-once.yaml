version: 1
description: The first small node runs its pod. When user data hides a reservation, at most one node is wasted.
manifests: [../../../../examples/workloads/cluster.yaml, ../../../../examples/workloads/burstable.yaml]
nodes:
  bootTime: 2s
  staticPods: [{name: node-agent, cpu: 10m, memory: 32Mi}]
timeline:
  - wait: {until: poolsReady, timeout: 6m}
  - scale: {name: arm, replicas: 1}
  - expect: {within: 6m, running: 1, launches: 1}
  - report: with the reservations declared
  - scale: {name: arm, replicas: 0}
  - expect: {within: 6m, instances: 0, nodeClaims: 0}
  # Now the user data reserves memory that the class does not declare.
  - patch:
      kind: EC2NodeClass
      name: default
      merge:
        spec:
          userData: |
            apiVersion: node.eks.aws/v1alpha1
            kind: NodeConfig
            spec:
              kubelet:
                flags: [--system-reserved=memory=500Mi]
  - {after: 3s, measure: true}
  - scale: {name: arm, replicas: 1}
expect: {within: 6m, running: 1, launches: {max: 2}, instances: 1}

version: 1
description: One zone is 3% cheaper and no pod asks to be spread. The pool spreads itself.
manifests: [../../../../examples/workloads/cluster.yaml, ../manifests/apps.yaml]
spotPriceFactors: {us-east-1a: 0.97}
nodes: {bootTime: 1s}
timeline:
  - patch:
      kind: NodePool
      name: default
      merge:
        spec:
          limits: {cpu: 125}
          template:
            spec:
              startupTaints: [{key: node.cilium.io/agent-not-ready, value: "true", effect: NoExecute}]
              requirements:
                - {key: kubernetes.io/arch, operator: In, values: [amd64]}
                - {key: karpenter.sh/capacity-type, operator: In, values: [spot, on-demand]}
                - {key: karpenter.k8s.aws/instance-category, operator: In, values: [c, m, r, t]}
                - {key: karpenter.k8s.aws/instance-cpu, operator: In, values: ["4", "8", "16", "32"]}
                - {key: karpenter.k8s.aws/instance-generation, operator: Gt, values: ["3"]}
  - scale: {name: core, replicas: 14}
  - wait: {until: running, timeout: 2m}
  - scale: {name: core, replicas: 28}
  - wait: {until: running, timeout: 2m}
  - scale: {name: core, replicas: 42}
  - wait: {until: running, timeout: 2m}
  - scale: {name: core, replicas: 56}
  - wait: {until: running, timeout: 2m}
  - scale: {name: core, replicas: 70}
  - wait: {until: running, timeout: 2m}
  - scale: {name: core, replicas: 84}
  - wait: {until: running, timeout: 2m}
expect: {largestZoneShare: {max: 0.4}, capacityTypes: [spot], noLeaks: true}

version: 1
description: Spot is short, and only one on-demand node is left. One of two drifted nodes is replaced, and the new node is kept.
manifests: [cluster.yaml, apps.yaml]
pools: {only: {node.kubernetes.io/instance-type: [c6a.xlarge]}}
controller: {env: {FEATURE_GATES: StaticCapacity=true}}
timeline:
  - apply:
      - apiVersion: karpenter.sh/v1
        kind: NodePool
        metadata: {name: static}
        spec:
          replicas: 2
          disruption: {budgets: [{nodes: 100%}]}
          template:
            spec:
              nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}
              requirements:
                - {key: karpenter.sh/capacity-type, operator: In, values: [spot, on-demand]}
                - {key: node.kubernetes.io/instance-type, operator: In, values: [c6a.large, c6a.xlarge, m6a.large, r6a.4xlarge]}
  - expect: {within: 2m, nodes: 2}
  - measure: true
  - shortage: {capacityType: spot}
  - shortage: {capacityType: on-demand, remaining: 1}
  - patch: {kind: NodePool, name: static, merge: {spec: {template: {metadata: {labels: {rev: two}}}}}}
  - wait: {for: 22m}
expect: {launches: 1, removals: 1, noEvents: [{reason: Surplus, kind: Node}], events: [{reason: DisruptionTerminating, text: Drifted}]}

version: 1
description: The preferred pool has only spot, which is short. Its drifted node is replaced from the other pool.
manifests: [cluster.yaml, apps.yaml]
pools: {only: {node.kubernetes.io/instance-type: [c6a.xlarge]}}
timeline:
  - apply:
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
                - {key: node.kubernetes.io/instance-type, operator: In, values: [c6a.large, c6a.xlarge, m6a.large, r6a.4xlarge]}
  - scale: {name: core, replicas: 4}
  - wait: {until: running}
  - measure: true
  - shortage: {capacityType: spot}
  - patch: {kind: NodePool, name: spot, merge: {spec: {template: {metadata: {labels: {rev: two}}}}}}
  - wait: {for: 3m}
expect: {evictions: 4, capacityTypes: [on-demand], noEvents: [{text: cancelled}]}

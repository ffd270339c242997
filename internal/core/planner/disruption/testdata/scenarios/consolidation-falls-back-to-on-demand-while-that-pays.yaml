version: 1
description: The preferred pool has only spot, of which only a type that would save nothing is left. A smaller on-demand node still pays.
manifests: [cluster.yaml, apps.yaml]
pools: {only: {node.kubernetes.io/instance-type: [c6a.large, c6a.xlarge, r6a.4xlarge]}}
timeline:
  - scale: {name: small, replicas: 20}
  - wait: {until: running}
  - measure: true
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
  - shortage: {capacityType: spot, instanceTypes: ["c6a.*", "m6a.*"]}
  - scale: {name: small, replicas: 8}
  - wait: {for: 3m}
expect: {instanceTypes: [c6a.large], capacityTypes: [on-demand], evictions: 8, noEvents: [{text: cancelled}]}

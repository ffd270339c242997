version: 1
description: The reservation holds the first two nodes. When it expires they stay, as on-demand nodes.
capacityReservations: [{type: m5.large, zone: us-east-1a, count: 2, end: 3m}]
manifests:
  - apiVersion: karpenter.sh/v1
    kind: NodePool
    metadata: {name: default}
    spec:
      disruption: {consolidateAfter: Never}
      template:
        spec:
          nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}
          requirements:
            - {key: node.kubernetes.io/instance-type, operator: In, values: [m5.large]}
            - {key: karpenter.sh/capacity-type, operator: In, values: [reserved, on-demand]}
  - apiVersion: karpenter.k8s.aws/v1
    kind: EC2NodeClass
    metadata: {name: default}
    spec:
      instanceProfile: bench-node
      amiSelectorTerms: [{alias: al2023@latest}]
      subnetSelectorTerms: [{tags: {karpenter.sh/discovery: bench}}]
      securityGroupSelectorTerms: [{tags: {karpenter.sh/discovery: bench}}]
      capacityReservationSelectorTerms: [{id: cr-1}]
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web, namespace: default}
    spec:
      replicas: 2
      selector: {matchLabels: {app: web}}
      template:
        metadata: {labels: {app: web}}
        spec:
          containers: [{name: web, image: web, resources: {requests: {cpu: 1500m}}}]
timeline:
  - expect: {within: 90s, running: 2, instances: 2, capacityTypes: [reserved]}
  - scale: {name: web, replicas: 3}
  - expect: {within: 1m, running: 3, instances: 3}
  - {at: 5m, expect: {running: 3, launches: 3, capacityTypes: [on-demand]}}

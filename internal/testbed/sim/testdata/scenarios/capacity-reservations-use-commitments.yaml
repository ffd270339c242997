version: 1
description: Two nodes in a capacity reservation use two of three Reserved Instances, so only one more node is on-demand.
capacityReservations: [{type: m5.large, zone: us-east-1a, count: 2}]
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
            - {key: karpenter.sh/capacity-type, operator: In, values: [reserved, spot, on-demand]}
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
      replicas: 5
      selector: {matchLabels: {app: web}}
      template:
        metadata: {labels: {app: web}}
        spec:
          containers: [{name: web, image: web, resources: {requests: {cpu: 1500m}}}]
  - apiVersion: v1
    kind: ConfigMap
    metadata: {name: dovetail-commitments, namespace: kube-system}
    data:
      commitments.yaml: |
        version: 1
        reservedInstances: [{instanceType: m5.large, count: 3, dollarsPerHour: 0.06}]
timeline:
  - {at: 5m, measure: true}
  - wait: {for: 10m}
expect: {running: 5, instances: 5, onDemandShare: {min: 0.59, max: 0.61}, unusedCommitmentPerHour: {max: 0.001}}

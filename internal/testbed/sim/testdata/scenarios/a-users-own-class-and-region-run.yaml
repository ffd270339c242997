version: 1
description: The account has what the class selects, in the region that the pool names.
manifests:
  - apiVersion: karpenter.sh/v1
    kind: NodePool
    metadata: {name: default}
    spec:
      template:
        spec:
          nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}
          requirements: [{key: topology.kubernetes.io/zone, operator: In, values: [eu-west-1b]}]
  - apiVersion: karpenter.k8s.aws/v1
    kind: EC2NodeClass
    metadata: {name: default}
    spec:
      role: KarpenterNodeRole-my-cluster
      amiFamily: AL2023
      amiSelectorTerms: [{id: ami-0123456789abcdef0}]
      subnetSelectorTerms: [{tags: {karpenter.sh/discovery: my-cluster}}]
      securityGroupSelectorTerms: [{id: sg-0123456789abcdef0}, {name: my-cluster-node-*}]
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web, namespace: default}
    spec:
      replicas: 4
      selector: {matchLabels: {app: web}}
      template:
        metadata: {labels: {app: web}}
        spec:
          nodeSelector: {topology.kubernetes.io/region: eu-west-1}
          containers: [{name: web, image: web, resources: {requests: {cpu: 500m, memory: 1Gi}}}]
expect: {within: 1m, running: 4, zoneShares: {eu-west-1b: 1}}

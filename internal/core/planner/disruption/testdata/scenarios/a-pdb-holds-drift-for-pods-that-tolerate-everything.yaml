version: 1
description: A PDB that allows no disruption holds drift, although its pods tolerate every taint.
nodes: {bootTime: 45s}
manifests:
  - apiVersion: karpenter.k8s.aws/v1
    kind: EC2NodeClass
    metadata: {name: default}
    spec:
      instanceProfile: bench-node
      amiSelectorTerms:
      - {alias: al2023@latest}
      subnetSelectorTerms:
      - tags: {karpenter.sh/discovery: bench}
      securityGroupSelectorTerms:
      - tags: {karpenter.sh/discovery: bench}
  - apiVersion: karpenter.sh/v1
    kind: NodePool
    metadata: {name: default}
    spec:
      disruption:
        consolidateAfter: 30s
        budgets:
        - {nodes: 100%}
      template:
        spec:
          nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}
          requirements:
          - key: karpenter.sh/capacity-type
            operator: In
            values: [on-demand]
          - key: node.kubernetes.io/instance-type
            operator: In
            values: [c6a.xlarge]
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: any}
    spec:
      replicas: 4
      selector:
        matchLabels: {app: any}
      template:
        metadata:
          labels: {app: any}
        spec:
          tolerations:
          - {operator: Exists}
          containers:
          - name: app
            image: example.com/app:1
            resources:
              requests: {cpu: 1500m, memory: 1Gi}
  - apiVersion: policy/v1
    kind: PodDisruptionBudget
    metadata: {name: any}
    spec:
      maxUnavailable: 0
      selector:
        matchLabels: {app: any}
timeline:
  - {wait: {until: running}}
  - {measure: true}
  - {patch: {kind: NodePool, name: default, merge: {spec: {template: {metadata: {labels: {rev: two}}}}}}}
  - {wait: {for: 2h}}
expect: {lostPods: 0, lowestReadyShare: 1, launches: 0}

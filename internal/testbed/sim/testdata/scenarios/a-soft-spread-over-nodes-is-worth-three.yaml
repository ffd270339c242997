version: 1
description: Twenty replicas that would fit on one node get three, before and after drift.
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
      disruption: {consolidateAfter: 30s}
      template:
        spec:
          nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}
          requirements:
          - key: karpenter.sh/capacity-type
            operator: In
            values: [on-demand]
          - key: node.kubernetes.io/instance-type
            operator: In
            values: [m6a.2xlarge]
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web}
    spec:
      replicas: 20
      selector:
        matchLabels: {app: web}
      template:
        metadata:
          labels: {app: web}
        spec:
          topologySpreadConstraints:
          - maxSkew: 1
            topologyKey: kubernetes.io/hostname
            whenUnsatisfiable: ScheduleAnyway
            labelSelector:
              matchLabels: {app: web}
          containers:
          - name: app
            image: example.com/app:1
            resources:
              requests: {cpu: 250m, memory: 256Mi}
timeline:
  - {wait: {for: 1h}}
  - {expect: {running: 20, launches: 3, removals: 0}}
  - {patch: {kind: NodePool, name: default, merge: {spec: {template: {metadata: {labels: {rev: "2"}}}}}}}
  - {wait: {for: 1h}}
expect: {running: 20, instances: 3, launches: 6, evictions: 20}

version: 1
description: Twenty small replicas are left alone on twenty nodes. Several on a node still meet their skew.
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
            values: [c6a.xlarge]
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: fill}
    spec:
      replicas: 20
      selector:
        matchLabels: {app: fill}
      template:
        metadata:
          labels: {app: fill}
        spec:
          affinity:
            podAntiAffinity:
              requiredDuringSchedulingIgnoredDuringExecution:
              - topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels: {app: fill}
          containers:
          - name: app
            image: example.com/app:1
            resources:
              requests: {cpu: 100m, memory: 1Gi}
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web}
    spec:
      replicas: 0
      selector:
        matchLabels: {app: web}
      template:
        metadata:
          labels: {app: web}
        spec:
          topologySpreadConstraints:
          - maxSkew: 1
            topologyKey: kubernetes.io/hostname
            whenUnsatisfiable: DoNotSchedule
            labelSelector:
              matchLabels: {app: web}
            nodeTaintsPolicy: Honor
          containers:
          - name: app
            image: example.com/app:1
            resources:
              requests: {cpu: 100m, memory: 128Mi}
  - apiVersion: policy/v1
    kind: PodDisruptionBudget
    metadata: {name: web}
    spec:
      maxUnavailable: 1
      selector:
        matchLabels: {app: web}
timeline:
  - {wait: {until: running}}
  - {scale: {name: web, replicas: 20}}
  - {wait: {for: 2m}}
  - {measure: true}
  - {scale: {name: fill, replicas: 0}}
  - {wait: {for: 1h}}
expect: {running: 20, instances: {max: 10}, launches: 0, lowestReadyShare: {min: 0.95}}

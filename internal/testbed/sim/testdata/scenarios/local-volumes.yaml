# Two pods, one a host, wait for local volumes that each new node publishes. Two nodes are bought, and both pods run.
version: 1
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
            values: [i4i.large]
  - apiVersion: storage.k8s.io/v1
    kind: StorageClass
    metadata: {name: local}
    provisioner: kubernetes.io/no-provisioner
    volumeBindingMode: WaitForFirstConsumer
  - apiVersion: apps/v1
    kind: StatefulSet
    metadata: {name: db}
    spec:
      replicas: 2
      selector:
        matchLabels: {app: db}
      template:
        metadata:
          labels: {app: db}
        spec:
          affinity:
            podAntiAffinity:
              requiredDuringSchedulingIgnoredDuringExecution:
              - topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels: {app: db}
          containers:
          - name: app
            image: example.com/app:1
            resources:
              requests: {cpu: '1', memory: 1Gi}
      serviceName: db
      podManagementPolicy: Parallel
      volumeClaimTemplates:
      - metadata: {name: data}
        spec:
          storageClassName: local
          accessModes: [ReadWriteOnce]
          resources:
            requests: {storage: 1Gi}
timeline:
  - {wait: {for: 30m}}
expect: {running: 2, launches: 2}

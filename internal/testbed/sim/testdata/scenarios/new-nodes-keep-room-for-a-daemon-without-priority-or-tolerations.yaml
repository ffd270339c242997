# Pods keep arriving while nodes boot. Each 4-vCPU node runs the 1-CPU daemon and two pods, and none is evicted for that.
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
            values: [c6a.xlarge]
  - apiVersion: apps/v1
    kind: DaemonSet
    metadata: {name: agent}
    spec:
      selector:
        matchLabels: {app: agent}
      template:
        metadata:
          labels: {app: agent}
        spec:
          containers:
          - name: app
            image: example.com/app:1
            resources:
              requests: {cpu: '1', memory: 64Mi}
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: ci}
    spec:
      replicas: 0
      selector:
        matchLabels: {app: ci}
      template:
        metadata:
          labels: {app: ci}
        spec:
          containers:
          - name: app
            image: example.com/app:1
            resources:
              requests: {cpu: '1', memory: 1Gi}
timeline:
  - {scale: {name: ci, replicas: 2}}
  - {wait: {for: 15s}}
  - {scale: {name: ci, replicas: 4}}
  - {wait: {for: 15s}}
  - {scale: {name: ci, replicas: 6}}
  - {wait: {for: 15s}}
  - {scale: {name: ci, replicas: 8}}
  - {wait: {for: 15s}}
  - {scale: {name: ci, replicas: 10}}
  - {wait: {for: 15s}}
  - {scale: {name: ci, replicas: 12}}
  - {wait: {for: 15s}}
  - {scale: {name: ci, replicas: 14}}
  - {wait: {for: 15s}}
  - {scale: {name: ci, replicas: 16}}
  - {wait: {for: 15s}}
  - {scale: {name: ci, replicas: 18}}
  - {wait: {for: 15s}}
  - {scale: {name: ci, replicas: 20}}
  - {wait: {for: 15s}}
  - {wait: {for: 10m}}
expect: {running: 20, instances: 10, pendingDaemons: 0, evictions: 0}

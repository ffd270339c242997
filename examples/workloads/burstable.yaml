# One arm64 pod that is too large for the smallest burstable types.
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: arm}
spec:
  replicas: 0
  selector: {matchLabels: {app: arm}}
  template:
    metadata: {labels: {app: arm}}
    spec:
      nodeSelector: {kubernetes.io/arch: arm64}
      containers:
        - {name: app, image: example.com/app:1, resources: {requests: {cpu: 400m, memory: 1000Mi}}}
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: burstable}
spec:
  template:
    spec:
      nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}
      requirements:
        - {key: karpenter.sh/capacity-type, operator: In, values: [on-demand]}
        - {key: node.kubernetes.io/instance-type, operator: In, values: [t4g.micro, t4g.small, t4g.medium, t4g.large]}

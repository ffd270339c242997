# Own parts of three kinds, in an archive whose last line is not closed.
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: general}
spec:
  template:
    metadata:
      labels: {team: "010", example.com/on: "true"}
    spec:
      nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: nodes}
      requirements: [{key: kubernetes.io/arch, operator: In, values: [arm64]}]
      taints: [{key: team, value: "no", effect: NoSchedule}]
---
apiVersion: karpenter.k8s.aws/v1
kind: EC2NodeClass
metadata: {name: nodes}
spec:
  role: node
  subnetSelectorTerms: [{tags: {use: nodes}}]
  securityGroupSelectorTerms: [{tags: {use: nodes}}]
  amiSelectorTerms: [{alias: al2023@latest}]
  instanceStorePolicy: RAID0
  userData: |
    MIME-Version: 1.0
    Content-Type: multipart/mixed; boundary="//"

    --//
    Content-Type: text/x-shellscript

    #!/bin/bash
    if [ -d /data ]; then echo "it's there"; fi
    --//
    Content-Type: text/cloud-config

    packages: [jq]
    --//
    Content-Type: application/node.eks.aws

    apiVersion: node.eks.aws/v1alpha1
    kind: NodeConfig
    spec: {kubelet: {config: {registryPullQPS: 20}}}
    --//

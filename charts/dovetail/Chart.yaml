apiVersion: v2
name: dovetail
description: A Kubernetes node autoscaler for AWS that reads Karpenter's resources
type: application
# A release sets both versions from its tag.
version: 0.0.0-dev
appVersion: dev
kubeVersion: ">=1.29.0-0"
home: https://github.com/dovetail-autoscaler/dovetail
keywords: [autoscaling, aws, ec2, karpenter, nodes]
annotations:
  artifacthub.io/license: Apache-2.0

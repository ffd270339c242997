apiVersion: karpenter.sh/v1alpha1
kind: NodeOverlay
metadata: {name: discount}
spec:
  requirements: [{key: node.kubernetes.io/instance-type, operator: In, values: [r5.xlarge]}]
  priceAdjustment: -99%
---
apiVersion: karpenter.sh/v1alpha1
kind: NodeOverlay
metadata: {name: clashing}
spec:
  requirements: [{key: karpenter.k8s.aws/instance-family, operator: In, values: [r5]}]
  price: "0.0001"

#> error: 'EC2NodeClass default: spec.kubelet.kubeReserved.memory: "-1Gi" cannot be negative'
apiVersion: karpenter.k8s.aws/v1
kind: EC2NodeClass
metadata: {name: default}
spec:
  kubelet: {kubeReserved: {memory: -1Gi}}

#> error: 'its kubelet settings: spec.kubelet.systemReserved.cpu: "-100m" cannot be negative'
apiVersion: karpenter.sh/v1beta1
kind: NodePool
metadata: {name: default}
spec:
  template:
    spec:
      nodeClassRef: {name: default}
      kubelet: {systemReserved: {cpu: -100m}}

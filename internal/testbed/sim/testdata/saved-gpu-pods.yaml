# A pod that claims a GPU, and one that gets it from the device plugin.
apiVersion: v1
kind: Pod
metadata: {name: claims}
spec:
  tolerations: [operator: Exists]
  resourceClaims: [{name: gpu, resourceClaimTemplateName: large-gpu}]
  containers: [{name: app, image: app}]
---
apiVersion: v1
kind: Pod
metadata: {name: requests}
spec:
  containers: [{name: app, image: app, resources: {limits: {nvidia.com/gpu: 1}}}]
  tolerations: [operator: Exists]
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: nvidia-device-plugin, namespace: kube-system}
spec:
  selector: {matchLabels: {app: plugin}}
  template:
    metadata: {labels: {app: plugin}}
    spec:
      nodeSelector: {karpenter.k8s.aws/instance-family: g4dn}
      tolerations: [operator: Exists]
      containers: [{name: plugin, image: nvcr.io/nvidia/k8s-device-plugin:v0.19.0}]

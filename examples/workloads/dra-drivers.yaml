# The DRA drivers for NVIDIA GPUs, EFA and Neuron in outline: the DeviceClasses that their charts install, and
# of each DaemonSet the image and what decides where it runs. On a real cluster, install the charts instead.
apiVersion: resource.k8s.io/v1
kind: DeviceClass
metadata: {name: gpu.nvidia.com}
spec:
  selectors:
    - cel: {expression: "device.driver == 'gpu.nvidia.com' && device.attributes['gpu.nvidia.com'].type == 'gpu'"}
---
apiVersion: resource.k8s.io/v1
kind: DeviceClass
metadata: {name: mig.nvidia.com}
spec:
  selectors:
    - cel: {expression: "device.driver == 'gpu.nvidia.com' && device.attributes['gpu.nvidia.com'].type == 'mig'"}
---
apiVersion: resource.k8s.io/v1
kind: DeviceClass
metadata: {name: efa.networking.k8s.aws}
spec:
  selectors:
    - cel: {expression: "device.driver == 'dra.net' && device.attributes['dra.net'].pciDevice == 'Elastic Fabric Adapter (EFA)'"}
---
apiVersion: resource.k8s.io/v1
kind: DeviceClass
metadata: {name: neuron.aws.com}
spec:
  selectors:
    - cel: {expression: "device.driver == 'neuron.aws.com'"}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: dra-driver-nvidia-gpu-kubelet-plugin, namespace: kube-system}
spec:
  selector: {matchLabels: {app: dra-driver-nvidia-gpu}}
  template:
    metadata: {labels: {app: dra-driver-nvidia-gpu}}
    spec:
      priorityClassName: system-node-critical
      tolerations: [{key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}]
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
              # Node Feature Discovery sets the first label, and EKS's AL2023 images the second.
              - matchExpressions: [{key: feature.node.kubernetes.io/pci-10de.present, operator: In, values: ["true"]}]
              - matchExpressions: [{key: nvidia.com/gpu.present, operator: In, values: ["true"]}]
      containers:
        - {name: gpus, image: "registry.k8s.io/dra-driver-nvidia/dra-driver-nvidia-gpu:v0.5.1"}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: aws-dranet, namespace: kube-system}
spec:
  selector: {matchLabels: {app: aws-dranet}}
  template:
    metadata: {labels: {app: aws-dranet}}
    spec:
      hostNetwork: true
      priorityClassName: system-node-critical
      tolerations: [{operator: Exists, effect: NoSchedule}]
      containers:
        - {name: dranet, image: "602401143452.dkr.ecr.us-west-2.amazonaws.com/eks/dranet:v1.2.0-eksbuild.2"}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: neuron-dra-driver-kubelet-plugin, namespace: kube-system}
spec:
  selector: {matchLabels: {app: neuron-dra-driver}}
  template:
    metadata: {labels: {app: neuron-dra-driver}}
    spec:
      tolerations: [{key: aws.amazon.com/neuron, operator: Exists, effect: NoSchedule}]
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
              - matchExpressions:
                  - key: node.kubernetes.io/instance-type
                    operator: In
                    values: [inf2.xlarge, inf2.8xlarge, inf2.24xlarge, inf2.48xlarge, trn1.2xlarge, trn1.32xlarge, trn1n.32xlarge, trn2.48xlarge]
      containers:
        - {name: driver, image: "public.ecr.aws/neuron/neuron-dra-driver:1.2.0", resources: {requests: {cpu: 10m, memory: 128Mi}}}

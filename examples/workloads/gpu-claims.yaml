# A GPU pool, and Deployments that claim devices, each with no replicas yet. It needs cluster.yaml and dra-drivers.yaml.
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: gpu}
spec:
  template:
    spec:
      nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}
      expireAfter: Never
      taints: [{key: nvidia.com/gpu, effect: NoSchedule}]
      requirements:
        - {key: kubernetes.io/arch, operator: In, values: [amd64]}
        - {key: karpenter.sh/capacity-type, operator: In, values: [on-demand]}
        - {key: karpenter.k8s.aws/instance-category, operator: In, values: [g, p]}
  disruption:
    consolidationPolicy: WhenEmptyOrUnderutilized
    consolidateAfter: 30s
    budgets: [{nodes: 50%}]
---
# EC2 lists a T4 with 16 GiB, but its driver reports 15.
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata: {name: large-gpu}
spec:
  spec:
    devices:
      requests:
        - name: gpu
          exactly:
            deviceClassName: gpu.nvidia.com
            selectors:
              - cel: {expression: "device.capacity['gpu.nvidia.com'].memory.compareTo(quantity('16Gi')) >= 0"}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: inference}
spec:
  replicas: 0
  selector: {matchLabels: {app: inference}}
  template:
    metadata: {labels: {app: inference}}
    spec:
      tolerations: [{key: nvidia.com/gpu, operator: Exists}]
      resourceClaims: [{name: devices, resourceClaimTemplateName: large-gpu}]
      containers:
        - {name: app, image: example.com/inference:1, resources: {requests: {cpu: "1", memory: 4Gi}, claims: [{name: devices}]}}
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata: {name: four-gpus}
spec:
  spec:
    devices:
      requests:
        - {name: gpus, exactly: {deviceClassName: gpu.nvidia.com, count: 4}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: tuning}
spec:
  replicas: 0
  selector: {matchLabels: {app: tuning}}
  template:
    metadata: {labels: {app: tuning}}
    spec:
      tolerations: [{key: nvidia.com/gpu, operator: Exists}]
      resourceClaims: [{name: devices, resourceClaimTemplateName: four-gpus}]
      containers:
        - {name: app, image: example.com/tuning:1, resources: {requests: {cpu: "1", memory: 4Gi}, claims: [{name: devices}]}}
---
# A GPU and an EFA under the same PCIe root.
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata: {name: gpu-with-efa}
spec:
  spec:
    devices:
      requests:
        - {name: gpu, exactly: {deviceClassName: gpu.nvidia.com}}
        - {name: efa, exactly: {deviceClassName: efa.networking.k8s.aws}}
      constraints:
        - {requests: [gpu, efa], matchAttribute: resource.kubernetes.io/pcieRoot}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: training}
spec:
  replicas: 0
  selector: {matchLabels: {app: training}}
  template:
    metadata: {labels: {app: training}}
    spec:
      tolerations: [{key: nvidia.com/gpu, operator: Exists}]
      resourceClaims: [{name: devices, resourceClaimTemplateName: gpu-with-efa}]
      containers:
        - {name: app, image: example.com/training:1, resources: {requests: {cpu: "1", memory: 4Gi}, claims: [{name: devices}]}}
---
# All pods that name this claim share its one GPU, and so its node.
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata: {name: shared-gpu}
spec:
  devices:
    requests:
      - {name: gpu, exactly: {deviceClassName: gpu.nvidia.com}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: notebooks}
spec:
  replicas: 0
  selector: {matchLabels: {app: notebooks}}
  template:
    metadata: {labels: {app: notebooks}}
    spec:
      tolerations: [{key: nvidia.com/gpu, operator: Exists}]
      resourceClaims: [{name: devices, resourceClaimName: shared-gpu}]
      containers:
        - {name: app, image: example.com/notebooks:1, resources: {requests: {cpu: "1", memory: 4Gi}, claims: [{name: devices}]}}

# Two Deployments whose pods claim two GPUs each.
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata: {name: two-gpus}
spec:
  spec:
    devices:
      requests:
        - {name: gpus, exactly: {deviceClassName: gpu.nvidia.com, count: 2}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: staying}
spec:
  replicas: 0
  selector: {matchLabels: {app: staying}}
  template:
    metadata: {labels: {app: staying}}
    spec:
      tolerations: [{key: nvidia.com/gpu, operator: Exists}]
      resourceClaims: [{name: devices, resourceClaimTemplateName: two-gpus}]
      containers:
        - {name: app, image: example.com/staying:1, resources: {requests: {cpu: "1", memory: 4Gi}, claims: [{name: devices}]}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: going}
spec:
  replicas: 0
  selector: {matchLabels: {app: going}}
  template:
    metadata: {labels: {app: going}}
    spec:
      tolerations: [{key: nvidia.com/gpu, operator: Exists}]
      resourceClaims: [{name: devices, resourceClaimTemplateName: two-gpus}]
      containers:
        - {name: app, image: example.com/going:1, resources: {requests: {cpu: "1", memory: 4Gi}, claims: [{name: devices}]}}

# Claims beyond those of examples/workloads/gpu-claims.yaml, whose pool they need.
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata: {name: huge-gpu}
spec:
  spec:
    devices:
      requests:
        - name: gpu
          exactly:
            deviceClassName: gpu.nvidia.com
            selectors:
              - cel: {expression: "device.capacity['gpu.nvidia.com'].memory.compareTo(quantity('500Gi')) >= 0"}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: huge}
spec:
  replicas: 0
  selector: {matchLabels: {app: huge}}
  template:
    metadata: {labels: {app: huge}}
    spec:
      tolerations: [{key: nvidia.com/gpu, operator: Exists}]
      resourceClaims: [{name: devices, resourceClaimTemplateName: huge-gpu}]
      containers:
        - {name: app, image: example.com/huge:1, resources: {requests: {cpu: "1", memory: 4Gi}, claims: [{name: devices}]}}
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata: {name: partition}
spec:
  spec:
    devices:
      requests:
        - {name: mig, exactly: {deviceClassName: mig.nvidia.com}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: partitioned}
spec:
  replicas: 0
  selector: {matchLabels: {app: partitioned}}
  template:
    metadata: {labels: {app: partitioned}}
    spec:
      tolerations: [{key: nvidia.com/gpu, operator: Exists}]
      resourceClaims: [{name: devices, resourceClaimTemplateName: partition}]
      containers:
        - {name: app, image: example.com/partitioned:1, resources: {requests: {cpu: "1", memory: 4Gi}, claims: [{name: devices}]}}
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata: {name: large-or-two}
spec:
  spec:
    devices:
      requests:
        - name: gpus
          firstAvailable:
            - name: large
              deviceClassName: gpu.nvidia.com
              selectors:
                - cel: {expression: "device.capacity['gpu.nvidia.com'].memory.compareTo(quantity('40Gi')) >= 0"}
            - {name: two, deviceClassName: gpu.nvidia.com, count: 2}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: flexible}
spec:
  replicas: 0
  selector: {matchLabels: {app: flexible}}
  template:
    metadata: {labels: {app: flexible}}
    spec:
      tolerations: [{key: nvidia.com/gpu, operator: Exists}]
      resourceClaims: [{name: devices, resourceClaimTemplateName: large-or-two}]
      containers:
        - {name: app, image: example.com/flexible:1, resources: {requests: {cpu: "1", memory: 4Gi}, claims: [{name: devices}]}}

# Workloads with no replicas, for scenarios to scale. Each pod of solo needs a node of its own.
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: tiny}
spec:
  replicas: 0
  selector: {matchLabels: {app: tiny}}
  template:
    metadata: {labels: {app: tiny}}
    spec:
      containers:
        - {name: app, image: example.com/app:1, resources: {requests: {cpu: 10m, memory: 16Mi}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: small}
spec:
  replicas: 0
  selector: {matchLabels: {app: small}}
  template:
    metadata: {labels: {app: small}}
    spec:
      containers:
        - {name: app, image: example.com/app:1, resources: {requests: {cpu: 100m, memory: 192Mi}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: medium}
spec:
  replicas: 0
  selector: {matchLabels: {app: medium}}
  template:
    metadata: {labels: {app: medium}}
    spec:
      containers:
        - {name: app, image: example.com/app:1, resources: {requests: {cpu: 450m, memory: 1700Mi}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: core}
spec:
  replicas: 0
  selector: {matchLabels: {app: core}}
  template:
    metadata: {labels: {app: core}}
    spec:
      containers:
        - {name: app, image: example.com/app:1, resources: {requests: {cpu: "1", memory: 2Gi}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: solo}
spec:
  replicas: 0
  selector: {matchLabels: {app: solo}}
  template:
    metadata: {labels: {app: solo}}
    spec:
      terminationGracePeriodSeconds: 5
      containers:
        - {name: app, image: example.com/app:1, ports: [{containerPort: 80, hostPort: 80}], resources: {requests: {cpu: "1", memory: 1Gi}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: gpu}
spec:
  replicas: 0
  selector: {matchLabels: {app: gpu}}
  template:
    metadata: {labels: {app: gpu}}
    spec:
      tolerations: [{key: nvidia.com/gpu, operator: Exists}]
      containers:
        - {name: app, image: example.com/app:1, resources: {limits: {nvidia.com/gpu: "1"}}}

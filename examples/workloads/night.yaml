# Placeholders that hold 14 nodes of three sizes, and services that half fill them.
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: hold-large, labels: {role: placeholder}}
spec:
  replicas: 7
  selector: {matchLabels: {app: hold-large}}
  template:
    metadata: {labels: {app: hold-large}}
    spec:
      nodeSelector: {karpenter.k8s.aws/instance-size: large}
      containers:
        - {name: app, image: example.com/app:1, ports: [{containerPort: 80, hostPort: 80}], resources: {requests: {cpu: 10m}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: hold-xlarge, labels: {role: placeholder}}
spec:
  replicas: 4
  selector: {matchLabels: {app: hold-xlarge}}
  template:
    metadata: {labels: {app: hold-xlarge}}
    spec:
      nodeSelector: {karpenter.k8s.aws/instance-size: xlarge}
      containers:
        - {name: app, image: example.com/app:1, ports: [{containerPort: 80, hostPort: 80}], resources: {requests: {cpu: 10m}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: hold-2xlarge, labels: {role: placeholder}}
spec:
  replicas: 3
  selector: {matchLabels: {app: hold-2xlarge}}
  template:
    metadata: {labels: {app: hold-2xlarge}}
    spec:
      nodeSelector: {karpenter.k8s.aws/instance-size: 2xlarge}
      containers:
        - {name: app, image: example.com/app:1, ports: [{containerPort: 80, hostPort: 80}], resources: {requests: {cpu: 10m}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: api, labels: {role: service}}
spec:
  replicas: 0
  selector: {matchLabels: {app: api}}
  template:
    metadata: {labels: {app: api}}
    spec:
      containers:
        - {name: app, image: example.com/app:1, resources: {requests: {cpu: 500m, memory: 1Gi}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: cart, labels: {role: service}}
spec:
  replicas: 0
  selector: {matchLabels: {app: cart}}
  template:
    metadata: {labels: {app: cart}}
    spec:
      containers:
        - {name: app, image: example.com/app:1, resources: {requests: {cpu: 500m, memory: 1Gi}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: search, labels: {role: service}}
spec:
  replicas: 0
  selector: {matchLabels: {app: search}}
  template:
    metadata: {labels: {app: search}}
    spec:
      containers:
        - {name: app, image: example.com/app:1, resources: {requests: {cpu: 500m, memory: 1Gi}}}

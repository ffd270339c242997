# The only replica of one shares a node with filler. Without filler, a smaller node would save $0.025/h.
apiVersion: apps/v1
kind: Deployment
metadata: {name: one}
spec:
  replicas: 1
  selector: {matchLabels: {app: one}}
  template:
    metadata: {labels: {app: one}}
    spec:
      containers: [{name: app, resources: {requests: {cpu: 500m, memory: 512Mi}, limits: {memory: 1Gi}}}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: filler}
spec:
  replicas: 1
  selector: {matchLabels: {app: filler}}
  template:
    metadata: {labels: {app: filler}}
    spec:
      containers: [{name: app, resources: {requests: {cpu: "1", memory: 512Mi}, limits: {memory: 1Gi}}}]

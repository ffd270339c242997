#> pending: {default/cpu: 2 Insufficient, default/memory: 2 Insufficient}
apiVersion: apps/v1
kind: Deployment
metadata: {name: cpu}
spec:
  replicas: 2
  template:
    metadata: {labels: {app: cpu}}
    spec:
      containers: [{name: app, resources: {requests: {cpu: "1e9"}}}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: memory}
spec:
  replicas: 2
  template:
    metadata: {labels: {app: memory}}
    spec:
      containers: [{name: a, resources: {requests: {memory: 7Ei}}}, {name: b, resources: {requests: {memory: 7Ei}}}]

#> error: 'more than the limit of 1000000 pods in all'
apiVersion: apps/v1
kind: Deployment
metadata: {name: a}
spec:
  replicas: 600000
  template:
    metadata: {labels: {app: a}}
    spec:
      containers: [{name: app, resources: {requests: {cpu: 100m}}}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: b}
spec:
  replicas: 600000
  template:
    metadata: {labels: {app: b}}
    spec:
      containers: [{name: app, resources: {requests: {cpu: 100m}}}]

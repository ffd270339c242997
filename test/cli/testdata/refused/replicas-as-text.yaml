#> error: 'Deployment default/web: spec.replicas: want a whole number'
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: three
  template:
    metadata: {labels: {app: web}}
    spec:
      containers: [{name: app, resources: {requests: {cpu: 100m}}}]

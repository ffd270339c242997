#> says: [default/web has scheduling gates]
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 2
  template:
    metadata: {labels: {app: web}}
    spec:
      containers: [{name: app, resources: {requests: {cpu: 100m}}}]
      schedulingGates: [{name: example.com/quota}]

#> error: 'resources.requests.cpu: 1e2000000000 is out of range'
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 1
  template:
    metadata: {labels: {app: web}}
    spec:
      containers: [{name: app, resources: {requests: {cpu: "1e2000000000"}}}]

#> error: 'spec.replicas: Invalid value: 2000000000: must be from 0 to the limit of 1000000'
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 2000000000
  template:
    metadata: {labels: {app: web}}
    spec:
      containers: [{name: app, resources: {requests: {cpu: 100m}}}]

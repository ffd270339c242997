#> error: 'a-bad-quantity.yaml:1: Deployment default/web: spec.template.spec.containers[0].resources.requests.cpu: "2 cores" is not a quantity'
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 1
  template:
    metadata: {labels: {app: web}}
    spec:
      containers: [{name: app, resources: {requests: {cpu: 2 cores}}}]

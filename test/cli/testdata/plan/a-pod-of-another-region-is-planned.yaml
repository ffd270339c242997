#> launch: {default/web: 1}
#> zones: [eu-west-1b]
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 1
  template:
    metadata: {labels: {app: web}}
    spec:
      nodeSelector: {topology.kubernetes.io/zone: eu-west-1b}
      containers: [{name: app, resources: {requests: {cpu: 100m}}}]

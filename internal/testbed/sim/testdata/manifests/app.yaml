# Seven of these pods fill a node of 8 vCPUs, so the 28 need four.
apiVersion: apps/v1
kind: Deployment
metadata: {name: app, namespace: default}
spec:
  replicas: 28
  selector: {matchLabels: {app: app}}
  template:
    metadata: {labels: {app: app}}
    spec:
      containers:
        - {name: app, image: example.com/app:1, resources: {requests: {cpu: "1", memory: 1Gi}}}

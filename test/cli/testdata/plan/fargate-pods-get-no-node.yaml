#> says: [default/job runs on Fargate]
apiVersion: apps/v1
kind: Deployment
metadata: {name: job}
spec:
  replicas: 2
  template:
    metadata: {labels: {app: job}}
    spec:
      schedulerName: fargate-scheduler
      containers: [{name: app, resources: {requests: {cpu: 4}}}]

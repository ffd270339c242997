#> launch: {default/db: 1}
#> pending: {default/db: 2 VolumeNotReady}
#> says: [ReadWriteOncePod]
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data}
spec: {accessModes: [ReadWriteOncePod]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: db}
spec:
  replicas: 3
  template:
    metadata: {labels: {app: db}}
    spec:
      containers: [{name: app, resources: {requests: {cpu: 3}}}]
      volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]

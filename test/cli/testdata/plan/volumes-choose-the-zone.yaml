#> launch: {default/db: 1, default/queue: 2}
#> pending: {default/lost: 1 VolumeNotReady}
#> zones: [us-east-1c]
apiVersion: v1
kind: PersistentVolume
metadata: {name: disk}
spec:
  csi: {driver: ebs.csi.aws.com, volumeHandle: vol-1}
  nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: topology.ebs.csi.aws.com/zone, operator: In, values: [us-east-1c]}]}]}}
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: zonal}
provisioner: ebs.csi.aws.com
volumeBindingMode: WaitForFirstConsumer
allowedTopologies: [{matchLabelExpressions: [{key: topology.kubernetes.io/zone, values: [us-east-1c]}]}]
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data}
spec: {volumeName: disk}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: db}
spec:
  replicas: 1
  template:
    metadata: {labels: {app: db}}
    spec:
      containers: [{name: app, resources: {requests: {cpu: 100m}}}]
      volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: lost}
spec:
  replicas: 1
  template:
    metadata: {labels: {app: lost}}
    spec:
      containers: [{name: app, resources: {requests: {cpu: 100m}}}]
      volumes: [{name: data, persistentVolumeClaim: {claimName: missing}}]
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: queue}
spec:
  replicas: 2
  volumeClaimTemplates: [{metadata: {name: log}, spec: {storageClassName: zonal}}]
  template:
    metadata: {labels: {app: queue}}
    spec:
      containers: [{name: app, resources: {requests: {cpu: 100m}}}]

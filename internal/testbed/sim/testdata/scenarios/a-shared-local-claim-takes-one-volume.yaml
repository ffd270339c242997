version: 1
description: Pods that share a local claim take one volume, so no node is bought when theirs publishes only one.
manifests:
  - ../../../../../examples/workloads/cluster.yaml
  - ../manifests/local-disks.yaml
  - {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: a}, spec: {storageClassName: local, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
  - {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: b}, spec: {storageClassName: local, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
  - {apiVersion: apps/v1, kind: Deployment, metadata: {name: w}, spec: {replicas: 2, selector: {matchLabels: {app: w}}, template: {metadata: {labels: {app: w}}, spec: {containers: [{name: c, image: x, resources: {requests: {cpu: 1200m, memory: 1Gi}}}], volumes: [{name: a, persistentVolumeClaim: {claimName: a}}]}}}}
  - {apiVersion: apps/v1, kind: Deployment, metadata: {name: x}, spec: {replicas: 2, selector: {matchLabels: {app: x}}, template: {metadata: {labels: {app: x}}, spec: {containers: [{name: c, image: x, resources: {requests: {cpu: 1200m, memory: 1Gi}}}], volumes: [{name: b, persistentVolumeClaim: {claimName: b}}]}}}}
pools: {only: {node.kubernetes.io/instance-type: [m5d.large, m5d.xlarge]}}
nodes: {localVolumes: 1}
timeline:
  - wait: {for: 10m}
expect: {running: 4, launches: 2}

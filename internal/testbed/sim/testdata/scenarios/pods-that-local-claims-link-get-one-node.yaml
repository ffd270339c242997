version: 1
description: The middle pod shares one local claim with each of the others, so all three get one node.
manifests:
  - ../../../../../examples/workloads/cluster.yaml
  - ../manifests/local-disks.yaml
  - {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: a}, spec: {storageClassName: local, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
  - {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: b}, spec: {storageClassName: local, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
  - {apiVersion: apps/v1, kind: Deployment, metadata: {name: first}, spec: {replicas: 1, selector: {matchLabels: {app: first}}, template: {metadata: {labels: {app: first}}, spec: {containers: [{name: c, image: x, resources: {requests: {cpu: 1200m, memory: 1Gi}}}], volumes: [{name: a, persistentVolumeClaim: {claimName: a}}]}}}}
  - {apiVersion: apps/v1, kind: Deployment, metadata: {name: middle}, spec: {replicas: 1, selector: {matchLabels: {app: middle}}, template: {metadata: {labels: {app: middle}}, spec: {containers: [{name: c, image: x, resources: {requests: {cpu: 1000m, memory: 1Gi}}}], volumes: [{name: a, persistentVolumeClaim: {claimName: a}}, {name: b, persistentVolumeClaim: {claimName: b}}]}}}}
  - {apiVersion: apps/v1, kind: Deployment, metadata: {name: last}, spec: {replicas: 1, selector: {matchLabels: {app: last}}, template: {metadata: {labels: {app: last}}, spec: {containers: [{name: c, image: x, resources: {requests: {cpu: 1100m, memory: 1Gi}}}], volumes: [{name: b, persistentVolumeClaim: {claimName: b}}]}}}}
pools: {only: {node.kubernetes.io/instance-type: [m5d.large, m5d.xlarge]}}
nodes: {localVolumes: 2}
timeline:
  - wait: {for: 10m}
expect: {running: 3, launches: 1}

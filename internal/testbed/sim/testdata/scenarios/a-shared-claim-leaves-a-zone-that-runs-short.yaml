version: 1
description: A zone yields one node of the three that a claim's pods need. That node stays closed until they are bound in another zone.
manifests:
  - ../../../../../examples/workloads/cluster.yaml
  - {apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: gp3}, provisioner: ebs.csi.aws.com, volumeBindingMode: WaitForFirstConsumer}
  - {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {storageClassName: gp3, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
  - {apiVersion: apps/v1, kind: Deployment, metadata: {name: w}, spec: {replicas: 0, selector: {matchLabels: {app: w}}, template: {metadata: {labels: {app: w}}, spec: {containers: [{name: c, image: x, resources: {requests: {cpu: 1500m, memory: 1Gi}}}], volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]}}}}
pools: {only: {node.kubernetes.io/instance-type: [c6a.large]}}
nodes: {bootTime: 45s}
timeline:
  - shortage: {zones: [us-east-1a], remaining: 1}
  - scale: {name: w, replicas: 3}
  - wait: {for: 10m}
expect: {running: 3, launches: 4, instances: 3, noTaints: true}

version: 1
description: Two pods share an unbound claim for a local volume, so they get one large node and not two small ones.
manifests:
  - ../../../../../examples/workloads/cluster.yaml
  - ../manifests/local-disks.yaml
  - {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {storageClassName: local, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
  - {apiVersion: apps/v1, kind: Deployment, metadata: {name: w}, spec: {replicas: 2, selector: {matchLabels: {app: w}}, template: {metadata: {labels: {app: w}}, spec: {containers: [{name: c, image: x, resources: {requests: {cpu: 1200m, memory: 1Gi}}}], volumes: [{name: d, persistentVolumeClaim: {claimName: data}}]}}}}
pools: {only: {node.kubernetes.io/instance-type: [m5d.large, m5d.xlarge]}}
nodes: {localVolumes: 1}
timeline:
  - wait: {for: 10m}
expect: {running: 2, launches: 1}

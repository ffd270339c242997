version: 1
description: Two more pods come to share an unbound claim while the first one's node boots. Their nodes go to its zone.
manifests:
  - ../../../../../examples/workloads/cluster.yaml
  - {apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: gp3}, provisioner: ebs.csi.aws.com, volumeBindingMode: WaitForFirstConsumer}
  - {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {storageClassName: gp3}}
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: db}
    spec:
      replicas: 1
      selector: {matchLabels: {app: db}}
      template:
        metadata: {labels: {app: db}}
        spec:
          containers: [{name: app, ports: [{containerPort: 80, hostPort: 80}]}]
          volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]
nodes: {bootTime: 2m}
timeline:
  - {after: 1m, scale: {name: db, replicas: 3}}
  - wait: {for: 10m}
expect: {running: 3, launches: 3, largestZoneShare: 1}

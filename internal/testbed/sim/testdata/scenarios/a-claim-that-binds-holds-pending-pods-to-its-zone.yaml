version: 1
description: Two pods that must not share a zone share a claim. Once the first has bound it, the second cannot run.
manifests:
  - ../../../../../examples/workloads/cluster.yaml
  - {apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: gp3}, provisioner: ebs.csi.aws.com, volumeBindingMode: WaitForFirstConsumer}
  - {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {storageClassName: gp3}}
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web}
    spec:
      replicas: 3
      selector: {matchLabels: {app: web}}
      template:
        metadata: {labels: {app: web}}
        spec:
          containers: [{name: app}]
          affinity: &apart
            podAntiAffinity:
              requiredDuringSchedulingIgnoredDuringExecution:
                - {topologyKey: topology.kubernetes.io/zone, labelSelector: {}, matchLabelKeys: [app]}
timeline:
  - wait: {until: running}
  - apply:
      - apiVersion: apps/v1
        kind: Deployment
        metadata: {name: db}
        spec:
          replicas: 2
          selector: {matchLabels: {app: db}}
          template:
            metadata: {labels: {app: db}}
            spec:
              containers: [{name: app}]
              affinity: *apart
              volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]
  - wait: {for: 10m}
expect: {running: 4, pending: 1, launches: 3}

version: 1
description: >-
  One volume has its zone by a label, one by node affinity, and one by a class that binds immediately.
  Each pod gets a node in its volume's zone, and does so again after its node is deleted.
manifests:
  - ../../../../../examples/workloads/cluster.yaml
  - apiVersion: v1
    kind: PersistentVolume
    metadata: {name: labelled, labels: {topology.kubernetes.io/zone: us-east-1a}}
    spec:
      capacity: {storage: 1Gi}
      accessModes: [ReadWriteOnce]
      csi: {driver: ebs.csi.aws.com, volumeHandle: vol-a}
      claimRef: {namespace: default, name: data-db-0}
  - apiVersion: v1
    kind: PersistentVolume
    metadata: {name: with-affinity}
    spec:
      capacity: {storage: 1Gi}
      accessModes: [ReadWriteOnce]
      csi: {driver: ebs.csi.aws.com, volumeHandle: vol-b}
      claimRef: {namespace: default, name: data-db-1}
      nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: topology.ebs.csi.aws.com/zone, operator: In, values: [us-east-1b]}]}]}}
  - apiVersion: storage.k8s.io/v1
    kind: StorageClass
    metadata: {name: gp3}
    provisioner: ebs.csi.aws.com
    volumeBindingMode: Immediate
    allowedTopologies: [{matchLabelExpressions: [{key: topology.kubernetes.io/zone, values: [us-east-1c]}]}]
  - apiVersion: apps/v1
    kind: StatefulSet
    metadata: {name: db}
    spec:
      replicas: 3
      podManagementPolicy: Parallel
      selector: {matchLabels: {app: db}}
      template:
        metadata: {labels: {app: db}}
        spec: {containers: [{name: db, image: example.com/db, resources: {requests: {cpu: 250m, memory: 256Mi}}}]}
      volumeClaimTemplates:
        - {metadata: {name: data}, spec: {storageClassName: gp3, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
timeline:
  - wait: {until: running}
  - expect: {running: 3, launches: 3, largestZoneShare: {max: 0.34}}
  - delete: {kind: NodeClaim}
  - wait: {for: 30m}
expect: {running: 3, instances: 3, launches: 6, largestZoneShare: {max: 0.34}}

version: 1
description: Only one node can mount the volume. It stays to save $0.025/h, and for drift is evicted once its new node is ready.
manifests: [cluster.yaml, apps.yaml]
nodes: {bootTime: 40s, podStartTime: 20s}
timeline:
  - apply: [{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: gp3}, provisioner: ebs.csi.aws.com, volumeBindingMode: WaitForFirstConsumer}]
  - apply: [{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {storageClassName: gp3, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]
  - patch: {kind: Deployment, name: one, merge: {spec: {template: {spec: {volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]}}}}}
  - wait: {for: 2m}
  - wait: {until: running}
  - measure: true
  - scale: {name: filler, replicas: 0}
  - {after: 2h, expect: {evictions: 0}}
  - patch: {kind: NodePool, name: default, merge: {spec: {template: {metadata: {labels: {rev: two}}}}}}
  - wait: {for: 10m}
expect: {surges: 0, evictions: 1, running: 1, longestPendingSeconds: {max: 25}, noLeaks: true, events: [{reason: Downtime, text: its volume data}]}

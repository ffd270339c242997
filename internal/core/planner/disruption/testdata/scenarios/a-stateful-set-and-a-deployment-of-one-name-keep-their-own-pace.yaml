version: 1
description: A StatefulSet of 4 shares its name with a Deployment of 12. One of its pods leaves at a time, and its share is measured alone.
manifests: [cluster.yaml, apps.yaml]
pools: {only: {node.kubernetes.io/instance-type: [c6a.2xlarge]}}
nodes: {podStartTime: 20s}
timeline:
  - scale: {name: small, replicas: 12}
  - wait: {until: running}
  - apply:
      - apiVersion: apps/v1
        kind: StatefulSet
        metadata: {name: small}
        spec:
          replicas: 4
          podManagementPolicy: Parallel
          selector: {matchLabels: {app: db}}
          template:
            metadata: {labels: {app: db}}
            spec:
              containers: [{name: app, resources: {requests: {cpu: 500m}}}]
  - wait: {until: running}
  - measure: true
  - patch: {kind: NodePool, name: default, merge: {spec: {template: {metadata: {labels: {rev: two}}}}}}
  - wait: {for: 10m}
expect: {evictions: 16, mostEvictionsOfOnePod: 1, lowestReadyShare: 0.75}

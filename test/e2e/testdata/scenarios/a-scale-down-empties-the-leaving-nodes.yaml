version: 1
description: Four nodes are half used. The ReplicaSet's next scale-down takes its pods from the two that should go, and nothing is evicted.
manifests:
  - ../../../../examples/workloads/cluster.yaml
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: holder}
    spec:
      replicas: 4
      selector: {matchLabels: {app: holder}}
      template:
        metadata: {labels: {app: holder}}
        spec:
          containers: [{name: app, image: example.com/app:1, ports: [{containerPort: 80, hostPort: 80}]}]
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web}
    spec:
      replicas: 0
      selector: {matchLabels: {app: web}}
      template:
        metadata: {labels: {app: web}}
        spec:
          containers: [{name: app, image: example.com/app:1, resources: {requests: {cpu: 900m}}}]
pools:
  consolidateAfter: 3s
  only: {node.kubernetes.io/instance-type: [c6a.xlarge], topology.kubernetes.io/zone: [us-east-1a]}
  annotations: {dovetail.sh/eviction-cost: "0.05"}
nodes: {bootTime: 1s}
timeline:
  - wait: {until: running, timeout: 6m}
  - scale: {name: web, replicas: 8}
  - expect: {within: 6m, running: 12, instances: 4}
  - measure: true
  - delete: {kind: Deployment, name: holder}
  - expect: {within: 6m, running: 8, steeredPods: 4}
  - scale: {name: web, replicas: 4}
expect: {within: 6m, running: 4, instances: 2, evictions: 0, launches: 0, steeredPods: 0}

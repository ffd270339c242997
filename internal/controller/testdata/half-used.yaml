version: 1
description: Three nodes in one zone, for pods of which each node holds three. An eviction costs ten minutes of a node.
nodes: {bootTime: 1s, agentTime: 1s, podStartTime: 100ms}
pools:
  consolidationPolicy: WhenEmptyOrUnderutilized
  only: {topology.kubernetes.io/zone: [us-east-1a]}
  annotations: {dovetail.sh/eviction-cost: "0.016"}
manifests:
  - two-pods-cluster.yaml
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: holder, namespace: default}
    spec:
      replicas: 3
      selector: {matchLabels: {app: holder}}
      template:
        metadata: {labels: {app: holder}}
        spec:
          containers: [{name: app, image: example.com/app:1, ports: [{containerPort: 80, hostPort: 80}]}]
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web, namespace: default}
    spec:
      replicas: 0
      selector: {matchLabels: {app: web}}
      template:
        metadata: {labels: {app: web}, annotations: {example.com/team: shop}}
        spec:
          containers: [{name: app, image: example.com/app:1, resources: {requests: {cpu: 600m}}}]
timeline: [{wait: {until: poolsReady}}]

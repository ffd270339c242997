version: 1
description: An HPA follows a load up and down while its Deployment is rolled out, and obeys a patch to its bounds.
manifests:
  - ../../../../examples/workloads/cluster.yaml
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: shop}
    spec:
      replicas: 4
      selector: {matchLabels: {app: shop}}
      template:
        metadata: {labels: {app: shop}}
        spec:
          containers: [{name: app, image: example.com/app:1, resources: {requests: {cpu: 250m}}}]
  - apiVersion: autoscaling/v2
    kind: HorizontalPodAutoscaler
    metadata: {name: shop}
    spec:
      scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: shop}
      maxReplicas: 7
      behavior: {scaleDown: {stabilizationWindowSeconds: 0}}
timeline:
  - wait: {until: running}
  - load: {points: [{at: 0s, level: 2}, {at: 15s, level: 2}, {at: 30s, level: 0.5}]}
  - repeat: {every: 5s, times: 2, steps: [rollout: {count: 1}]}
  - expect: {within: 1m, running: 7}
  - expect: {within: 1m, running: 2}
  - patch: {kind: HorizontalPodAutoscaler, name: shop, merge: {spec: {minReplicas: 3}}}
expect: {within: 1m, running: 3, pending: 0}

version: 1
description: Admission rejects a pod whose PriorityClass is missing, so no node is launched until the class exists.
manifests:
  - ../../../../../examples/workloads/cluster.yaml
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web}
    spec:
      selector: {matchLabels: {app: web}}
      template:
        metadata: {labels: {app: web}}
        spec: {priorityClassName: high, containers: [{name: web, image: example.com/web, resources: {requests: {cpu: 1}}}]}
timeline:
  - {after: 5m, expect: {pending: 0, launches: 0, events: [{kind: Deployment, text: there is no PriorityClass}]}}
  - apply: [{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: high}, value: 1000}]
expect: {within: 5m, running: 1, launches: 1}

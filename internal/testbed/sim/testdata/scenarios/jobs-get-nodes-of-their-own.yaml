version: 1
description: Two services and a Job are pending together. The Job gets nodes of its own, which go without an eviction when it ends.
manifests:
  - ../../../../../examples/workloads/cluster.yaml
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: api}
    spec:
      replicas: 24
      selector: {matchLabels: {app: api}}
      template:
        metadata: {labels: {app: api}}
        spec: {containers: [{name: main, image: example.com/api, resources: {requests: {cpu: "1", memory: 2Gi}}}]}
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web}
    spec:
      replicas: 30
      selector: {matchLabels: {app: web}}
      template:
        metadata: {labels: {app: web}}
        spec: {containers: [{name: main, image: example.com/web, resources: {requests: {cpu: 500m, memory: 1Gi}}}]}
  - apiVersion: batch/v1
    kind: Job
    metadata: {name: build}
    spec:
      parallelism: 20
      completions: 20
      template:
        metadata: {annotations: {dovetail.sh/run-time: 20m}}
        spec: {restartPolicy: Never, containers: [{name: main, image: example.com/build, resources: {requests: {cpu: "2", memory: 4Gi}}}]}
timeline:
  - {after: 10m, expect: {running: 74, instances: 4}}
  - {after: 15m, expect: {running: 54, instances: 2}}
  - wait: {for: 95m}
# With --protect-workloads=false the run has 30 evictions and costs $4.11.
expect: {running: 54, launches: 4, evictions: 0, lostPods: 0, totalCost: {max: 4.1}}

version: 1
description: Each hour a Job runs four pods of ten minutes, two at a time. A node comes for each run, and goes once the pods have finished.
manifests:
  - ../../../../../examples/workloads/cluster.yaml
  - apiVersion: batch/v1
    kind: CronJob
    metadata: {name: report}
    spec:
      schedule: 10 * * * *
      jobTemplate:
        spec:
          parallelism: 2
          completions: 4
          template:
            metadata: {annotations: {dovetail.sh/run-time: 10m}}
            spec: {restartPolicy: Never, containers: [{name: main, image: example.com/report, resources: {requests: {cpu: 500m, memory: 512Mi}}}]}
timeline:
  - {after: 15m, expect: {running: 2, instances: 1}}
  - {after: 10m, expect: {running: 2, launches: 1}}
  - {after: 25m, expect: {running: 0, instances: 0}}
  - wait: {for: 2h}
expect: {running: 0, instances: 0, launches: 3, evictions: 0, lostPods: 0}

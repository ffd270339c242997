version: 1
description: Jobs that cannot retry overlap for ever. The large node is closed to them, and goes.
manifests: [cluster.yaml, apps.yaml]
pools: {only: {node.kubernetes.io/instance-type: [c6a.8xlarge, c6a.large]}, annotations: {dovetail.sh/node-overhead: "0.1"}}
timeline:
  - scale: {name: filler, replicas: 30}
  - wait: {until: running}
  - repeat:
      every: 5m
      steps:
        - apply:
            - apiVersion: batch/v1
              kind: Job
              metadata: {generateName: work-}
              spec:
                backoffLimit: 0
                ttlSecondsAfterFinished: 60
                template:
                  metadata: {annotations: {dovetail.sh/run-time: 20m}}
                  spec: {restartPolicy: Never, containers: [{name: app, resources: {requests: {cpu: 100m}}}]}
  - {after: 30m, scale: {name: filler, replicas: 0}}
  - measure: true
  - wait: {for: 90m}
expect: {costPerHour: {max: 0.2}, evictions: 0, failedJobs: 0, longestPendingSeconds: {max: 30}}

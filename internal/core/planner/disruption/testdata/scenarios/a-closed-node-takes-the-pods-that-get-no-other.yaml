version: 1
description: The pool is at its limit, so the Jobs go on running on the large node.
manifests: [cluster.yaml, apps.yaml]
pools: {only: {node.kubernetes.io/instance-type: [c6a.8xlarge, c6a.large]}, annotations: {dovetail.sh/node-overhead: "0.1"}}
timeline:
  - scale: {name: filler, replicas: 30}
  - wait: {until: running}
  - patch: {kind: NodePool, name: default, merge: {spec: {limits: {cpu: 32}}}}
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
expect: {launches: 0, evictions: 0, failedJobs: 0, longestPendingSeconds: {max: 30}}

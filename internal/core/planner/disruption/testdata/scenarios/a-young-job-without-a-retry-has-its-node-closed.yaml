version: 1
description: The node gets the soft taint, and goes when the Job has finished.
manifests: [cluster.yaml, apps.yaml]
pools: {only: {node.kubernetes.io/instance-type: [c6a.8xlarge, c6a.4xlarge, c6a.large]}, annotations: {dovetail.sh/node-overhead: "0.1"}}
timeline:
  - scale: {name: filler, replicas: 30}
  - wait: {until: running}
  - measure: true
  - apply:
      - apiVersion: batch/v1
        kind: Job
        metadata: {name: work}
        spec:
          backoffLimit: 0
          template:
            metadata: {annotations: {dovetail.sh/run-time: 1h}}
            spec: {restartPolicy: Never, containers: [{name: app, resources: {requests: {cpu: 500m}}}]}
  - wait: {until: running}
  - scale: {name: filler, replicas: 0}
  - {after: 10m, expect: {events: [{reason: Unconsolidatable, text: could fail Job}]}}
  - wait: {for: 55m}
expect: {evictions: 0, failedJobs: 0, instances: 0}

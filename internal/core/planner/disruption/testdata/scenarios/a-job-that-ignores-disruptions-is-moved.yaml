version: 1
description: An eviction uses no retry, and a large saving is soon worth the lost work.
manifests: [cluster.yaml, apps.yaml]
pools: {only: {node.kubernetes.io/instance-type: [c6a.8xlarge, c6a.4xlarge, c6a.large]}, annotations: {dovetail.sh/node-overhead: "0.1"}}
timeline:
  - scale: {name: filler, replicas: 30}
  - wait: {until: running}
  - apply:
      - apiVersion: batch/v1
        kind: Job
        metadata: {name: work}
        spec:
          backoffLimit: 0
          podFailurePolicy: {rules: [{action: Ignore, onPodConditions: [{type: DisruptionTarget, status: "True"}]}]}
          template:
            metadata: {annotations: {dovetail.sh/run-time: 6h}}
            spec: {restartPolicy: Never, containers: [{name: app, resources: {requests: {cpu: 500m}}}]}
  - wait: {until: running}
  - measure: true
  - wait: {for: 1h}
  - scale: {name: filler, replicas: 0}
  - wait: {for: 30m}
expect: {evictions: 1, failedJobs: 0, costPerHour: {max: 0.1}}

version: 1
description: Its podFailurePolicy would fail the Job at an eviction.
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
          podFailurePolicy: {rules: [{action: FailJob, onPodConditions: [{type: DisruptionTarget, status: "True"}]}]}
          template:
            metadata: {annotations: {dovetail.sh/run-time: 6h}}
            spec: {restartPolicy: Never, containers: [{name: app, resources: {requests: {cpu: 500m}}}]}
  - wait: {until: running}
  - wait: {for: 5h}
  - scale: {name: filler, replicas: 0}
  - {after: 55m, expect: {running: {min: 1}, instances: 1}}
  - wait: {for: 10m}
expect: {evictions: 0, failedJobs: 0, instances: 0, events: [{reason: Unconsolidatable, text: podFailurePolicy}]}

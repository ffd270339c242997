version: 1
description: As in Karpenter, drift does not wait for a Job.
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
          template:
            metadata: {annotations: {dovetail.sh/run-time: 6h}}
            spec: {restartPolicy: Never, containers: [{name: app, resources: {requests: {cpu: 500m}}}]}
  - wait: {until: running}
  - measure: true
  - scale: {name: filler, replicas: 0}
  - patch: {kind: NodePool, name: default, merge: {spec: {template: {metadata: {labels: {rev: two}}}}}}
  - wait: {for: 5m}
expect: {evictions: 1, failedJobs: 1, events: [{kind: Pod, reason: FailsJob}]}

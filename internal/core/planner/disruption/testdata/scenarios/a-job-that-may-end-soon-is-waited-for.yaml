version: 1
description: Waiting costs less than the work that would be lost.
manifests: [cluster.yaml, apps.yaml]
pools: {only: {node.kubernetes.io/instance-type: [c6a.8xlarge, c6a.4xlarge, c6a.large]}, annotations: {dovetail.sh/node-overhead: "0.1"}}
timeline:
  - scale: {name: filler, replicas: 18}
  - wait: {until: running}
  - apply:
      - apiVersion: batch/v1
        kind: Job
        metadata: {name: work}
        spec:
          backoffLimit: 6
          template:
            metadata: {annotations: {dovetail.sh/run-time: 50m}}
            spec: {restartPolicy: Never, containers: [{name: app, resources: {requests: {cpu: "15"}}}]}
  - wait: {until: running}
  - measure: true
  - wait: {for: 30m}
  - scale: {name: filler, replicas: 0}
  - wait: {for: 25m}
expect: {evictions: 0, instances: 0, events: [{reason: Unconsolidatable, text: to finish}]}

version: 1
description: A drain ends a Job's pod half way. Its successor runs the whole ten minutes, and then its node goes.
manifests: [../../../../../examples/workloads/cluster.yaml]
nodes: {podStopTime: 5s}
timeline:
  - apply:
      - apiVersion: batch/v1
        kind: Job
        metadata: {name: build}
        spec:
          podReplacementPolicy: Failed
          template:
            metadata: {annotations: {dovetail.sh/run-time: 10m}}
            spec:
              restartPolicy: Never
              containers: [{name: build, image: example.com/build:1, resources: {requests: {cpu: 500m}}}]
  - expect: {within: 5m, running: 1}
  - {after: 5m, drain: {}}
  - {after: 10m, expect: {running: 1}}
  - expect: {within: 2m, running: 0, pending: 0}
expect: {within: 10m, instances: 0, launches: 2, noLeaks: true}

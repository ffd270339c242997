version: 1
description: >-
  The scheduler scores by MostAllocated, and has a hard default spread over zones. Replicas get a node in every zone at
  once. Pods with neither a controller's selector nor a Service fill one node.
manifests:
  - ../../../../examples/workloads/cluster.yaml
  - ../manifests/apps.yaml
pools: {only: {node.kubernetes.io/instance-type: [c6a.xlarge]}, consolidationPolicy: WhenEmpty, consolidateAfter: 3s}
nodes: {bootTime: 1s}
scheduler:
  scoringStrategy: {type: MostAllocated}
  defaultConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, minDomains: 3}]
controller:
  env:
    SCHEDULER_CONFIG: |
      podTopologySpread:
        defaultConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, minDomains: 3}]
timeline:
  - scale: {name: small, replicas: 6}
  - expect: {within: 6m, running: 6, instances: 3, launches: 3}
  - apply:
      - apiVersion: batch/v1
        kind: Job
        metadata: {name: batch}
        spec:
          parallelism: 3
          template:
            spec:
              restartPolicy: Never
              containers: [{name: app, image: example.com/app:1, resources: {requests: {cpu: 800m, memory: 1400Mi}}}]
  - expect: {within: 6m, running: 9}
  - scale: {name: small, replicas: 0}
expect: {within: 6m, running: 3, instances: 1, launches: 3, evictions: 0}

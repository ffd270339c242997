version: 1
description: A Job runs two pods at a time until four have succeeded. Its node is not disturbed meanwhile, and then goes.
manifests: [../../../../examples/workloads/cluster.yaml]
pools: {consolidateAfter: 10s}
nodes: {bootTime: 1s}
subnets: [{zone: us-east-1a, cidr: 10.0.0.0/22}]
timeline:
  - apply:
      - apiVersion: batch/v1
        kind: Job
        metadata: {name: build}
        spec:
          completions: 4
          parallelism: 2
          backoffLimit: 0
          template:
            metadata:
              annotations: {dovetail.sh/run-time: 8s-12s, karpenter.sh/do-not-disrupt: "true"}
            spec:
              restartPolicy: Never
              # One node, whatever the prices.
              nodeSelector: {node.kubernetes.io/instance-type: m5.large}
              containers: [{name: build, image: example.com/build:1, resources: {requests: {cpu: 500m}}}]
  - expect: {within: 6m, running: 2, instances: 1}
  - expect: {within: 6m, running: 0, pending: 0, events: [{kind: Job, reason: Completed}]}
expect: {within: 6m, instances: 0, nodes: 0, launches: 1, evictions: 0, lostPods: 0, noLeaks: true}

version: 1
description: A quota is lowered below what runs, which evicts nothing. When the load falls, a smaller node still replaces the large one.
manifests: [../../../../../examples/workloads/cluster.yaml, ../../../../../test/e2e/testdata/manifests/apps.yaml]
pools: {only: {node.kubernetes.io/instance-type: [c6a.large, c6a.4xlarge]}, annotations: {dovetail.sh/eviction-cost: "0"}}
timeline:
  - patch: {kind: Deployment, name: core, merge: {spec: {replicas: 1, template: {spec: {containers: [{name: app, image: app, resources: {requests: {cpu: "12"}}}]}}}}}
  - wait: {until: running}
  - scale: {name: small, replicas: 5}
  - apply: [{apiVersion: autoscaling.x-k8s.io/v1beta1, kind: CapacityQuota, metadata: {name: all}, spec: {limits: {resources: {cpu: 1}}}}]
  - {after: 10m, expect: {running: 6, launches: 1, evictions: 0}}
  - scale: {name: core, replicas: 0}
expect: {within: 30m, running: 5, instances: 1, instanceTypes: [c6a.large], launches: 2}

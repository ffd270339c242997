version: 1
description: Held pods do not take a consolidation's replacement from its own pods, and get a node for what it saves.
manifests:
  - ../../../../../examples/workloads/cluster.yaml
  - ../../../../../test/e2e/testdata/manifests/apps.yaml
pools: {only: {node.kubernetes.io/instance-type: [c6a.xlarge, c6a.4xlarge]}, annotations: {dovetail.sh/eviction-cost: "0"}}
timeline:
  - patch: {kind: Deployment, name: tiny, merge: {spec: {replicas: 1, template: {spec: {containers: [{name: app, image: app, resources: {requests: {cpu: "12"}}}]}}}}}
  - scale: {name: solo, replicas: 1}
  - wait: {until: running}
  - apply: [{apiVersion: autoscaling.x-k8s.io/v1beta1, kind: CapacityQuota, metadata: {name: all}, spec: {limits: {resources: {cpu: 16}}}}]
  - {after: 1m, expect: {instances: 1, instanceTypes: [c6a.4xlarge]}}
  - measure: true
  - patch: {kind: Deployment, name: core, merge: {spec: {replicas: 3, template: {spec: {containers: [{name: app, image: app, ports: [{containerPort: 80, hostPort: 80}]}]}}}}}
  - scale: {name: tiny, replicas: 0}
  - wait: {for: 20m}
expect: {running: 4, instances: 4, instanceTypes: [c6a.xlarge], launches: 4, evictions: 1, noEvents: [{text: cancelled}]}

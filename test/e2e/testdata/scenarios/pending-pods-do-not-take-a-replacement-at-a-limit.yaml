version: 1
description: A full node drifts in a pool at its limit. Its pods move to the replacement, which the pending pods would fill with two.
manifests:
  - ../../../../examples/workloads/cluster.yaml
  - ../manifests/apps.yaml
pools: {only: {node.kubernetes.io/instance-type: [c6a.xlarge]}}
nodes: {bootTime: 1s}
timeline:
  - patch: {kind: NodePool, name: default, merge: {spec: {limits: {cpu: 4}}}}
  - scale: {name: core, replicas: 3}
  - expect: {within: 6m, running: 3}
  - patch: {kind: Deployment, name: medium, merge: {spec: {replicas: 4, template: {spec: {containers: [{name: app, image: app, resources: {requests: {cpu: 1500m}}}]}}}}}
  - expect: {within: 6m, pending: 4, events: [{reason: FailedScheduling, text: limits cpu}]}
  - measure: true
  - patch: {kind: NodePool, name: default, merge: {spec: {template: {metadata: {labels: {rev: two}}}}}}
expect: {within: 6m, running: 3, pending: 4, instances: 1, launches: 1, evictions: 3, lostPods: 0, noTaints: true, noEvents: [{text: cancelled}]}

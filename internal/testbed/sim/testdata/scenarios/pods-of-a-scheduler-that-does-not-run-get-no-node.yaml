version: 1
description: The pods name a scheduler that the cluster lacks. Nothing binds them, and they neither buy a node nor keep one.
manifests: [../../../../../examples/workloads/cluster.yaml, ../../../../../test/e2e/testdata/manifests/apps.yaml]
timeline:
  - patch: {kind: Deployment, name: small, merge: {spec: {template: {spec: {schedulerName: missing}}}}}
  - scale: {name: core, replicas: 1}
  - wait: {until: running}
  - scale: {name: small, replicas: 30}
  - wait: {for: 5m}
  - expect: {running: 1, pending: 30, launches: 1}
  - scale: {name: core, replicas: 0}
expect: {within: 5m, instances: 0, pending: 30, launches: 1}

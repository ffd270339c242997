version: 1
description: The pods of a StatefulSet come back one by one, and pending pods take the room of none of them.
manifests:
  - ../../../../../examples/workloads/cluster.yaml
  - ../../../../../test/e2e/testdata/manifests/apps.yaml
  - apiVersion: apps/v1
    kind: StatefulSet
    metadata: {name: db}
    spec:
      replicas: 3
      selector: {matchLabels: {app: db}}
      template:
        metadata: {labels: {app: db}}
        spec:
          containers: [{name: app, resources: {requests: {cpu: "1", memory: 2Gi}}}]
pools: {only: {node.kubernetes.io/instance-type: [c6a.xlarge]}}
nodes: {podStartTime: 30s}
controller: {env: {FEATURE_GATES: NodeRepair=true}}
timeline:
  - patch: {kind: NodePool, merge: {spec: {limits: {cpu: 4}}}}
  - expect: {within: 10m, running: 3}
  # Several of these would run in the room of one pod that has lost it.
  - patch: {kind: Deployment, name: small, merge: {spec: {replicas: 20, template: {spec: {containers: [{name: app, image: app, resources: {requests: {memory: 900Mi}}}]}}}}}
  - {after: 2m, expect: {running: 3}}
  - patch: {kind: Node, status: true, json: [{op: add, path: /status/conditions/-, value: {type: KernelReady, status: "False", reason: Broken}}]}
  - wait: {for: 60m}
expect: {running: 3, instances: 1, launches: 2, removals: 1, noTaints: true}

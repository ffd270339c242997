version: 1
description: A protected pod leaves at the end of the grace period, long after an operation would time out, and still finds its room.
manifests:
  - ../../../../../examples/workloads/cluster.yaml
  - ../../../../../test/e2e/testdata/manifests/apps.yaml
pools: {only: {node.kubernetes.io/instance-type: [c6a.xlarge]}}
timeline:
  - patch: {kind: NodePool, merge: {spec: {limits: {cpu: 4}, template: {spec: {terminationGracePeriod: 40m}}}}}
  - patch: {kind: Deployment, name: core, merge: {spec: {replicas: 3, template: {metadata: {annotations: {karpenter.sh/do-not-disrupt: "true"}}}}}}
  - wait: {until: running}
  # Several of these would run in the room of one pod that has lost it.
  - patch: {kind: Deployment, name: small, merge: {spec: {replicas: 20, template: {spec: {containers: [{name: app, image: app, resources: {requests: {memory: 900Mi}}}]}}}}}
  - {after: 2m, expect: {running: 3}}
  - patch: {kind: NodePool, merge: {spec: {template: {metadata: {labels: {round: two}}}}}}
  - wait: {for: 60m}
expect: {running: 3, instances: 1, launches: 2, removals: 1, noTaints: true}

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
  - scale: {name: medium, replicas: 20}
  - {after: 2m, expect: {running: 3}}
  - patch: {kind: NodePool, merge: {spec: {template: {metadata: {labels: {round: two}}}}}}
  - wait: {for: 60m}
expect: {running: 3, instances: 1, launches: 2, removals: 1, noTaints: true}

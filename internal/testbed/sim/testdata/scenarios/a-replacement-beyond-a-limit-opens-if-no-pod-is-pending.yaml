version: 1
description: With no pod to keep out, the replacement opens, so that successors do not go to other drifted nodes and move twice.
manifests:
  - ../../../../../examples/workloads/cluster.yaml
  - ../../../../../test/e2e/testdata/manifests/apps.yaml
pools: {only: {node.kubernetes.io/instance-type: [c6a.xlarge]}}
timeline:
  - patch: {kind: NodePool, merge: {spec: {limits: {cpu: 12}, disruption: {consolidateAfter: Never}}}}
  - scale: {name: solo, replicas: 3}
  - scale: {name: small, replicas: 15}
  - wait: {until: running}
  - patch: {kind: NodePool, merge: {spec: {template: {metadata: {labels: {round: two}}}}}}
  - wait: {for: 30m}
expect: {running: 18, instances: 3, launches: 6, removals: 3, mostEvictionsOfOnePod: 1, noTaints: true}

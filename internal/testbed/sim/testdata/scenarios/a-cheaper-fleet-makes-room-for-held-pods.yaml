version: 1
description: The cap on cost holds pods. Once spot is allowed, it replaces the on-demand nodes, although held pods take each replacement.
manifests: [../../../../../examples/workloads/cluster.yaml, ../../../../../test/e2e/testdata/manifests/apps.yaml]
pools: {only: {node.kubernetes.io/instance-type: [c6a.xlarge]}, annotations: {dovetail.sh/eviction-cost: "0"}}
controller: {env: {MAX_COST_PER_HOUR: "0.32"}}
timeline:
  - scale: {name: core, replicas: 30}
  - {after: 3m, expect: {instances: 2, running: 6}}
  - patch: {kind: NodePool, json: [{op: add, path: /spec/template/spec/requirements/2/values/-, value: spot}]}
expect: {within: 30m, capacityTypes: [spot], running: {min: 12}, costPerHour: {max: 0.32}}

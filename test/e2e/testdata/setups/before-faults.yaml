version: 1
description: A small pool with a limit and a budget, which the seeded faults then strike.
manifests:
  - ../../../../examples/workloads/cluster.yaml
  - ../manifests/apps.yaml
  - {apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: core}, spec: {maxUnavailable: 2, selector: {matchLabels: {app: core}}}}
pools: {maxVCPUs: 8, capacityTypes: [spot, on-demand], consolidateAfter: 2s}
nodes: {bootTime: 2s}
controller: {env: {FEATURE_GATES: SpotToSpotConsolidation=true, DISABLE_LEADER_ELECTION: "false"}}
timeline:
  - patch: {kind: NodePool, name: default, merge: {spec: {limits: {cpu: 32}, disruption: {budgets: [{nodes: "2"}]}}}}
  - scale: {name: core, replicas: 4}
  - wait: {until: running, timeout: 6m}

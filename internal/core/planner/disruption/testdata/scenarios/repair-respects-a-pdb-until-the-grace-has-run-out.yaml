version: 1
description: A known GPU error is due after 10 minutes, and a PDB then holds the pod for 5 less its own grace period.
manifests: [cluster.yaml, apps.yaml]
pools: {only: {node.kubernetes.io/instance-type: [c6a.large]}}
controller: {env: {FEATURE_GATES: NodeRepair=true}}
timeline:
  - scale: {name: holder, replicas: 10}
  - expect: {within: 3m, running: 10, nodes: 10}
  - measure: true
  - apply:
      - {apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: holder}, spec: {maxUnavailable: 0, selector: {matchLabels: {app: holder}}}}
  - patch:
      kind: Node
      count: 1
      status: true
      json: [{op: add, path: /status/conditions/-, value: {type: AcceleratedHardwareReady, status: "False", reason: NvidiaXID79Error}}]
  - {at: 9m, expect: {launches: 0}}
  - {at: 14m, expect: {launches: 1, removals: 0, evictions: 0, running: 10}}
  - {at: 17m, expect: {launches: 1, removals: 1, running: 10, nodes: 10, noLeaks: true}}

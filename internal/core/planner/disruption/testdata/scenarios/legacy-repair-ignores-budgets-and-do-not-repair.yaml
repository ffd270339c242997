version: 1
description: Both unhealthy nodes go at once.
manifests: [cluster.yaml, apps.yaml]
pools: {only: {node.kubernetes.io/instance-type: [c6a.large]}}
controller: {env: {FEATURE_GATES: NodeRepair=true, LEGACY_NODE_REPAIR: "true"}}
timeline:
  - scale: {name: holder, replicas: 10}
  - expect: {within: 3m, running: 10, nodes: 10}
  - measure: true
  - patch: {kind: NodePool, name: default, merge: {spec: {disruption: {budgets: [{nodes: "0", reasons: [Unhealthy]}]}}}}
  - patch: {kind: Node, count: 2, merge: {metadata: {annotations: {karpenter.sh/do-not-repair: "true"}}}}
  - apply:
      - {apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: holder}, spec: {maxUnavailable: 0, selector: {matchLabels: {app: holder}}}}
  - patch:
      kind: Node
      count: 2
      status: true
      json: [{op: add, path: /status/conditions/-, value: {type: KernelReady, status: "False", reason: Broken}}]
  - {at: 25m, expect: {removals: 0}}
  - wait: {for: 8m}
expect: {launches: 2, removals: 2, running: 10, events: [{reason: UnusedBudgetReason, text: legacy-node-repair}]}

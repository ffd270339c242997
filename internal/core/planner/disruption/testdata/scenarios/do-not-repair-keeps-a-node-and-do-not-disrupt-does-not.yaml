version: 1
description: Of two unhealthy nodes with do-not-disrupt, the one that also has do-not-repair stays until that is removed.
manifests: [cluster.yaml, apps.yaml]
pools: {only: {node.kubernetes.io/instance-type: [c6a.large]}}
controller: {env: {FEATURE_GATES: NodeRepair=true}}
timeline:
  - scale: {name: holder, replicas: 10}
  - expect: {within: 3m, running: 10, nodes: 10}
  - measure: true
  - patch: {kind: Node, count: 2, merge: {metadata: {annotations: {karpenter.sh/do-not-disrupt: "true"}}}}
  - patch: {kind: Node, count: 1, merge: {metadata: {annotations: {karpenter.sh/do-not-repair: "true"}}}}
  - patch:
      kind: Node
      count: 2
      status: true
      json: [{op: add, path: /status/conditions/-, value: {type: KernelReady, status: "False", reason: Broken}}]
  - wait: {for: 45m}
  - expect: {launches: 1, removals: 1, events: [{reason: DisruptionBlocked, text: do-not-repair}]}
  - patch: {kind: Node, merge: {metadata: {annotations: {karpenter.sh/do-not-repair: null}}}}
  - wait: {for: 5m}
expect: {launches: 2, removals: 2, running: 10, noTaints: true}

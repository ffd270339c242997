version: 1
description: A daemon without priority is added to full nodes. They are replaced once no budget, annotation or PDB forbids it.
manifests: [../../../../../examples/workloads/cluster.yaml, ../../../../../test/e2e/testdata/manifests/apps.yaml]
pools: {only: {node.kubernetes.io/instance-type: [c6a.xlarge]}}
nodes: {bootTime: 45s}
timeline:
  - scale: {name: core, replicas: 6}
  - wait: {until: running}
  - measure: true
  - patch: {kind: NodePool, name: default, merge: {spec: {disruption: {budgets: [{nodes: "0", reasons: [Drifted]}, {nodes: "1"}]}}}}
  - apply: [../../../../../test/e2e/testdata/manifests/agent.yaml]
  - {after: 5m, expect: {pendingDaemons: 2, launches: 0}}
  - patch: {kind: Node, merge: {metadata: {annotations: {karpenter.sh/do-not-disrupt: "true"}}}}
  - patch: {kind: NodePool, name: default, merge: {spec: {disruption: {budgets: [{nodes: "1"}]}}}}
  - {after: 5m, expect: {pendingDaemons: 2, launches: 0}}
  - apply: [{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: core}, spec: {maxUnavailable: 0, selector: {matchLabels: {app: core}}}}]
  - patch: {kind: Node, merge: {metadata: {annotations: {karpenter.sh/do-not-disrupt: "false"}}}}
  - {after: 5m, expect: {pendingDaemons: 2, launches: 0}}
  - patch: {kind: PodDisruptionBudget, name: core, merge: {spec: {maxUnavailable: 1}}}
  - wait: {for: 30m}
expect:
  {running: 6, pendingDaemons: 0, launches: 3, evictions: 6, lowestReadyShare: {min: 0.8}, events: [{text: has no room for default/agent}]}

version: 1
description: A protected pod, a PDB that allows nothing and an annotated node each block consolidation and drift, and say so.
manifests: [cluster.yaml, apps.yaml]
pools: {only: {node.kubernetes.io/instance-type: [c6a.xlarge]}}
timeline:
  - scale: {name: holder, replicas: 2}
  - wait: {until: running}
  - scale: {name: protected, replicas: 1}
  - wait: {until: running}
  - scale: {name: core, replicas: 1}
  - apply: [{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: core}, spec: {maxUnavailable: 0, selector: {matchLabels: {app: core}}}}]
  - scale: {name: holder, replicas: 3}
  - wait: {until: running}
  - patch: {kind: Node, merge: {metadata: {annotations: {karpenter.sh/do-not-disrupt: "true"}}}}
  - measure: true
  - scale: {name: holder, replicas: 0}
  - {after: 10m, expect: {removals: 0, events: [{text: the node has the annotation karpenter.sh/do-not-disrupt}]}}
  - patch: {kind: Node, merge: {metadata: {annotations: null}}}
  - patch: {kind: NodePool, name: default, merge: {spec: {template: {metadata: {labels: {generation: second}}}}}}
  - wait: {for: 1h}
expect:
  instances: 2
  launches: 0
  evictions: 0
  events:
    - {reason: DisruptionBlocked, text: PDB default/core allows no eviction}
    - {reason: DisruptionBlocked, text: pod default/protected-}

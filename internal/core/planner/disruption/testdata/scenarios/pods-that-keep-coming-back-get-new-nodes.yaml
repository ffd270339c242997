version: 1
description: Their PDB allows one of 8 pods to be down, and half of them come back to their node. The next operation draws them to a new node without delay.
manifests: [cluster.yaml, apps.yaml]
pools: {only: {node.kubernetes.io/instance-type: [c6a.xlarge]}}
nodes: {bootTime: 45s, podStartTime: 10s}
timeline:
  - patch: {kind: NodePool, name: default, merge: {spec: {disruption: {budgets: [{nodes: 100%}]}}}}
  - apply: [{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: small}, spec: {maxUnavailable: 1, selector: {matchLabels: {app: small}}}}]
  - patch: {kind: Deployment, name: small, merge: {spec: {template: {spec: {tolerations: [{operator: Exists}]}}}}}
  - scale: {name: small, replicas: 8}
  - wait: {until: running}
  - measure: true
  - patch: {kind: NodePool, name: default, merge: {spec: {template: {metadata: {labels: {rev: two}}}}}}
  - wait: {for: 6m}
expect: {running: 8, lostPods: 0, lowestReadyShare: {min: 0.875}, peakInstances: {max: 5}, noTaints: true, events: [{text: "cancelled: 4 pods of default/small tolerate"}, {reason: DisruptionTerminating, text: Drifted}]}

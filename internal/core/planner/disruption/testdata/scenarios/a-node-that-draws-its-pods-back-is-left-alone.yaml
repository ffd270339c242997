version: 1
description: Under MostAllocated no new node draws away pods that tolerate every taint, so none is bought for them again and again.
manifests: [cluster.yaml, apps.yaml]
pools: {only: {node.kubernetes.io/instance-type: [c6a.xlarge], topology.kubernetes.io/zone: [us-east-1a]}}
scheduler: {scoringStrategy: {type: MostAllocated}}
timeline:
  - apply: [{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: soft}, spec: {maxUnavailable: 1, selector: {matchLabels: {app: soft}}}}]
  - patch: {kind: Deployment, name: soft, merge: {spec: {template: {spec: {tolerations: [{operator: Exists}]}}}}}
  - scale: {name: soft, replicas: 8}
  - wait: {until: running}
  - measure: true
  - patch: {kind: NodePool, name: default, merge: {spec: {template: {metadata: {labels: {rev: two}}}}}}
  - wait: {for: 50m}
  - expect: {launches: 1, evictions: 1, nodes: 1, events: [{reason: Unconsolidatable, text: narrow the workload's tolerations}]}
  - patch: {kind: Deployment, name: soft, merge: {spec: {template: {spec: {tolerations: null}}}}}
  - wait: {for: 10m}
expect: {running: 8, lostPods: 0, noTaints: true, events: [{reason: DisruptionTerminating, text: Drifted}]}

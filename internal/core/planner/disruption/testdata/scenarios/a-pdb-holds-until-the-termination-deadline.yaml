version: 1
description: An expired node has 4 hours of grace, and a pod with 10 minutes of its own whose PDB allows nothing.
manifests: [cluster.yaml, apps.yaml]
pools: {only: {node.kubernetes.io/instance-type: [c6a.xlarge]}}
nodes: {podStopTime: 1h}
timeline:
  - patch: {kind: NodePool, name: default, merge: {spec: {template: {spec: {expireAfter: 1h, terminationGracePeriod: 4h}}}}}
  - apply: [{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: slow}, spec: {maxUnavailable: 0, selector: {matchLabels: {app: slow}}}}]
  - scale: {name: slow, replicas: 1}
  - wait: {until: running}
  - measure: true
  - {at: 4h49m, expect: {lowestReadyShare: 1, evictions: 0, events: [{reason: DisruptionTerminating, text: Expired}]}}
  - {at: 4h51m, expect: {lowestReadyShare: 0, running: 1}}
  - {at: 4h59m, measure: true}
  - {at: 30s, expect: {removals: 0}}
  - wait: {for: 1m}
expect: {removals: 1, running: 1, noLeaks: true}

version: 1
description: The replacement is launched in another zone.
manifests: [cluster.yaml, apps.yaml]
nodes: {bootTime: 40s, podStartTime: 20s}
timeline:
  - scale: {name: filler, replicas: 0}
  - patch: {kind: Deployment, name: one, merge: {spec: {strategy: {type: Recreate}, template: {spec: {affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: topology.kubernetes.io/zone, labelSelector: {matchLabels: {app: one}}}]}}}}}}}
  - wait: {for: 5m}
  - patch: {kind: Deployment, name: one, merge: {spec: {strategy: {type: RollingUpdate}}}}
  - wait: {for: 30m}
  - wait: {until: running}
  - measure: true
  - patch: {kind: NodePool, name: default, merge: {spec: {template: {metadata: {labels: {rev: two}}}}}}
  - wait: {for: 3m}
  - expect: {evictions: 1, launches: 1, nodes: 1}
  - delete: {kind: Node, count: 1}
  - wait: {for: 3m}
expect: {surges: 2, evictions: 2, launches: 2, nodes: 1, lowestReadyShare: 1, noLeaks: true, noTaints: true}

version: 1
description: The annotation keeps the pod where it is.
manifests: [cluster.yaml, apps.yaml]
nodes: {bootTime: 40s, podStartTime: 20s}
timeline:
  - patch: {kind: Deployment, name: one, merge: {spec: {template: {metadata: {annotations: {karpenter.sh/do-not-disrupt: "true"}}}}}}
  - wait: {for: 5m}
  - wait: {until: running}
  - measure: true
  - scale: {name: filler, replicas: 0}
  - patch: {kind: NodePool, name: default, merge: {spec: {template: {metadata: {labels: {rev: two}}}}}}
  - {after: 1h, expect: {surges: 0, evictions: 0}}
  - delete: {kind: Node}
  - wait: {for: 30m}
expect: {surges: 0, evictions: 0, lowestReadyShare: 1}

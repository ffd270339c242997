version: 1
description: The pod is given back at once.
manifests: [cluster.yaml, apps.yaml]
nodes: {bootTime: 40s, podStartTime: 20s}
timeline:
  - scale: {name: filler, replicas: 0}
  - wait: {until: running}
  - measure: true
  - slowPods: {selector: app=one, never: true}
  - patch: {kind: NodePool, name: default, merge: {spec: {template: {metadata: {labels: {rev: two}}}}}}
  - expect: {within: 2m, releasedPods: 1}
  - patch: {kind: Pod, selector: app=one, merge: {metadata: {annotations: {karpenter.sh/do-not-disrupt: "true"}}}}
  - {after: 15s, expect: {releasedPods: 0}}
  - wait: {for: 5m}
expect: {evictions: 0, nodes: 1, events: [{reason: SurgeCancelled}], lowestReadyShare: 1, noLeaks: true, noTaints: true}

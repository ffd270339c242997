version: 1
description: A full node is deleted. The successor of its pod is pending when the drain ends, and is not bound to the room that this leaves.
manifests: [cluster.yaml, apps.yaml]
pools: {only: {node.kubernetes.io/instance-type: [c6a.xlarge]}}
nodes: {bootTime: 45s, podStopTime: 5s}
timeline:
  - patch: {kind: Deployment, name: holder, merge: {spec: {template: {spec: {tolerations: [{operator: Exists}]}}}}}
  - scale: {name: holder, replicas: 1}
  - wait: {until: running}
  - measure: true
  - delete: {kind: NodeClaim}
  - wait: {for: 3m}
expect: {running: 1, evictions: 1, lostPods: 0, noLeaks: true}

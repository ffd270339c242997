version: 1
description: Four nodes are 52% used. They are not spread over each other until the threshold is above that.
manifests: [cluster.yaml, apps.yaml]
pools: {only: {node.kubernetes.io/instance-type: [c6a.xlarge]}, annotations: {dovetail.sh/consolidate-below: 50%}}
timeline:
  - scale: {name: holder, replicas: 4}
  - wait: {until: running}
  - scale: {name: core, replicas: 8}
  - wait: {until: running}
  - measure: true
  - scale: {name: holder, replicas: 0}
  - {after: 20m, expect: {evictions: 0, events: [{reason: Unconsolidatable, text: 'the node is 52% used, but pool default has dovetail.sh/consolidate-below: 50%'}]}}
  - patch: {kind: NodePool, name: default, merge: {metadata: {annotations: {dovetail.sh/consolidate-below: 60%}}}}
  - wait: {for: 10m}
expect: {instances: 2, evictions: 4}

version: 1
description: A terminationGracePeriod bounds the wait.
manifests: [cluster.yaml, apps.yaml]
nodes: {bootTime: 40s, podStartTime: 20s}
timeline:
  - scale: {name: filler, replicas: 0}
  - patch: {kind: NodePool, name: default, merge: {spec: {template: {spec: {terminationGracePeriod: 20m}}}}}
  - wait: {until: running}
  - measure: true
  - slowPods: {selector: app=one, never: true}
  - patch: {kind: NodePool, name: default, merge: {spec: {template: {metadata: {labels: {rev: two}}}}}}
  - {after: 30m, expect: {running: 1, lowestReadyShare: 1}}
  - wait: {for: 5m}
expect: {running: 0, nodes: 1, noLeaks: true}

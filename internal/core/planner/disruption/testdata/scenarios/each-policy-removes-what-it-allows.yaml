version: 1
description: Never keeps even empty nodes, WhenEmpty removes only those, and Balanced merges the rest.
manifests: [cluster.yaml, apps.yaml]
pools: {only: {node.kubernetes.io/instance-type: [c6a.xlarge]}, consolidateAfter: Never}
timeline:
  - scale: {name: holder, replicas: 6}
  - wait: {until: running}
  - scale: {name: core, replicas: 4}
  - wait: {until: running}
  - measure: true
  - scale: {name: holder, replicas: 0}
  - {after: 20m, expect: {removals: 0}}
  - patch: {kind: NodePool, name: default, merge: {spec: {disruption: {consolidateAfter: 1m, consolidationPolicy: WhenEmpty}}}}
  - {after: 20m, expect: {instances: 4, evictions: 0, events: [{text: 'consolidationPolicy: WhenEmpty'}]}}
  - patch: {kind: NodePool, name: default, merge: {spec: {disruption: {consolidationPolicy: Balanced}}}}
  - wait: {for: 20m}
expect: {instances: 1, evictions: 3}

version: 1
description: The other node of the operation is replaced.
manifests: [cluster.yaml, apps.yaml]
pools: {maxVCPUs: 2, consolidationPolicy: WhenEmpty}
nodes: {bootTime: 40s, podStartTime: 20s}
timeline:
  - patch: {kind: NodePool, name: default, merge: {spec: {disruption: {budgets: [{nodes: 100%}]}}}}
  - patch: {kind: Deployment, name: one, merge: {spec: {template: {spec: {containers: [{name: app, resources: {requests: {cpu: 1500m}}}]}}}}}
  - wait: {for: 10m}
  - wait: {until: running}
  - measure: true
  - slowPods: {selector: app=one, never: true}
  - patch: {kind: NodePool, name: default, merge: {spec: {template: {metadata: {labels: {rev: two}}}}}}
  - wait: {for: 20m}
expect: {surges: 2, evictions: 1, nodes: 2, lowestReadyShare: 1, noLeaks: true, noTaints: true}

version: 1
description: A node above consolidate-below is still replaced by one cheaper node, once the pool allows that type.
manifests: [cluster.yaml, apps.yaml]
pools: {only: {node.kubernetes.io/instance-type: [m6a.xlarge]}, annotations: {dovetail.sh/consolidate-below: 50%}}
timeline:
  - scale: {name: core, replicas: 4}
  - wait: {until: running}
  - measure: true
  - patch: {kind: NodePool, name: default, merge: {spec: {template: {spec: {requirements: [{key: node.kubernetes.io/instance-type, operator: In, values: [m6a.xlarge, c6a.xlarge]}, {key: karpenter.sh/capacity-type, operator: In, values: [on-demand]}]}}}}}
  - wait: {for: 45m}
expect: {instanceTypes: [c6a.xlarge], launches: 1, evictions: 4, lowestReadyShare: {min: 0.75}}

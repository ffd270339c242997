version: 1
description: Each pod of a drifted node moves once, although the taint does not keep its successor off.
manifests: [cluster.yaml, apps.yaml]
pools: {only: {node.kubernetes.io/instance-type: [c6a.xlarge]}}
timeline:
  - apply: [{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: small}, spec: {maxUnavailable: 1, selector: {matchLabels: {app: small}}}}]
  - patch: {kind: Deployment, name: small, merge: {spec: {template: {spec: {tolerations: [{key: karpenter.sh/disrupted, operator: Exists}]}}}}}
  - scale: {name: small, replicas: 12}
  - wait: {until: running}
  - measure: true
  - patch: {kind: NodePool, name: default, merge: {spec: {template: {metadata: {labels: {rev: two}}}}}}
  - wait: {for: 10m}
expect: {evictions: 12, lostPods: 0, lowestReadyShare: {min: 0.9}, instances: 1, noTaints: true}

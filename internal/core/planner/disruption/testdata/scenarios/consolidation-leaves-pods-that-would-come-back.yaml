version: 1
description: A smaller node would hold the pods, but they tolerate every taint and more would end with their node than may be down.
manifests: [cluster.yaml, apps.yaml]
pools: {only: {node.kubernetes.io/instance-type: [c6a.large, c6a.xlarge]}}
timeline:
  - patch: {kind: Deployment, name: small, merge: {spec: {template: {spec: {tolerations: [{operator: Exists}]}}}}}
  - scale: {name: small, replicas: 20}
  - wait: {until: running}
  - measure: true
  - scale: {name: small, replicas: 8}
  - wait: {for: 10m}
expect: {launches: 0, lowestReadyShare: 1, events: [{reason: Unconsolidatable, text: 8 pods of default/small tolerate}]}

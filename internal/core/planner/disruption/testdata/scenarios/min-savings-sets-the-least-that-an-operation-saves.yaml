version: 1
description: Halving a node saves 50%. The pool asks for 60%, then for a dollar an hour, then for 40%.
manifests: [cluster.yaml, apps.yaml]
pools: {only: {node.kubernetes.io/instance-type: [c6a.large, c6a.xlarge]}, annotations: {dovetail.sh/min-savings: 60%}}
timeline:
  - scale: {name: small, replicas: 20}
  - wait: {until: running}
  - measure: true
  - scale: {name: small, replicas: 8}
  - {after: 20m, expect: {evictions: 0, events: [{reason: Unconsolidatable, text: 'the node is 41% used; moving 8 pods would save at most'}, {text: dovetail.sh/min-savings requires $0.0918/h}]}}
  - patch: {kind: NodePool, name: default, merge: {metadata: {annotations: {dovetail.sh/min-savings: "1"}}}}
  - {after: 20m, expect: {evictions: 0}}
  - patch: {kind: NodePool, name: default, merge: {metadata: {annotations: {dovetail.sh/min-savings: 40%}}}}
  - wait: {for: 10m}
expect:
  instanceTypes: [c6a.large]
  evictions: 8
  events:
    - {reason: DisruptionStarted, text: 'moving 8 pods off 1 node saves $0.0765/h of $0.1530/h'}

version: 1
description: The lowest deletion cost makes a node count as empty, but its pod would not come back. Only drift removes the node.
manifests: [cluster.yaml, apps.yaml]
pools: {only: {node.kubernetes.io/instance-type: [c6a.xlarge]}}
timeline:
  - apply:
      - apiVersion: v1
        kind: Pod
        metadata:
          name: notebook
          annotations: {controller.kubernetes.io/pod-deletion-cost: "-2147483647"}
          ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: not-a-controller, uid: "1"}]
        spec: {containers: [{name: app, resources: {requests: {cpu: 500m}}}]}
  - wait: {until: running}
  - measure: true
  - {after: 10m, expect: {running: 1, removals: 0, events: [{text: has no controller}]}}
  - patch: {kind: NodePool, name: default, merge: {spec: {template: {metadata: {labels: {rev: two}}}}}}
  - wait: {for: 10m}
expect: {evictions: 1, instances: 0}

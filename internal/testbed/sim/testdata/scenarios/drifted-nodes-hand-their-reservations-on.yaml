version: 1
description: The replacements of covered nodes are covered too, so no pod moves twice.
manifests:
  - ../../../../../examples/workloads/cluster.yaml
  - ../manifests/app.yaml
  - apiVersion: v1
    kind: ConfigMap
    metadata: {name: dovetail-commitments, namespace: kube-system}
    data:
      commitments.yaml: |
        version: 1
        reservedInstances: [{instanceType: r6i.2xlarge, count: 2, dollarsPerHour: 0.3}]
pools: {maxVCPUs: 8, capacityTypes: [spot, on-demand]}
timeline:
  - patch: {kind: NodePool, name: default, merge: {spec: {disruption: {budgets: [{nodes: "1"}]}}}}
  - {at: 10m, measure: true}
  - patch: {kind: NodePool, name: default, merge: {spec: {template: {metadata: {labels: {release: two}}}}}}
  - wait: {for: 1h}
  - expect: {removals: 4, evictionsByCause: {Drifted: 28}, mostEvictionsOfOnePod: 1}
  - measure: true
  - wait: {for: 10m}
expect: {running: 28, launches: 0, evictions: 0, unusedCommitmentPerHour: {max: 0.001}, meanBillPerHour: {max: 0.85}}

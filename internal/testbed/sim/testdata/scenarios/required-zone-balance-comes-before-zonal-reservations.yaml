version: 1
description: One zone has four reservations. It gets its third of the nodes, which use two, and the pool stays at rest.
manifests:
  - ../../../../../examples/workloads/cluster.yaml
  - ../manifests/app.yaml
  - apiVersion: v1
    kind: ConfigMap
    metadata: {name: dovetail-commitments, namespace: kube-system}
    data:
      commitments.yaml: |
        version: 1
        reservedInstances: [{instanceType: r6i.2xlarge, count: 4, dollarsPerHour: 0.3, zone: us-east-1b}]
pools: {maxVCPUs: 8, capacityTypes: [spot, on-demand], annotations: {dovetail.sh/zone-balance: Required}}
timeline:
  - scale: {name: app, replicas: 42}
  - {after: 5m, expect: {running: 42, evictions: 0}}
  - measure: true
  - wait: {for: 2h}
expect: {launches: 0, evictions: 0, largestZoneShare: {max: 0.4}, unusedCommitmentPerHour: {min: 0.599, max: 0.601}}

version: 1
description: No eviction would lower the bill. Once the plan is over, the same fleet is consolidated.
manifests:
  - ../../../../../examples/workloads/cluster.yaml
  - ../manifests/app.yaml
  - apiVersion: v1
    kind: ConfigMap
    metadata: {name: dovetail-commitments, namespace: kube-system}
    data:
      commitments.yaml: |
        version: 1
        savingsPlans: [{type: Compute, dollarsPerHour: 0.9, discount: 28%, ends: 2026-01-05T04:00:00Z}]
pools: {only: {node.kubernetes.io/instance-type: [c6a.2xlarge]}}
controller: {env: {STEER_PODS: "false"}}
timeline:
  - wait: {until: running}
  - {after: 5m, measure: true}
  - scale: {name: app, replicas: 12}
  - {at: 3h50m, expect: {nodes: 4, launches: 0, evictions: 0, meanBillPerHour: {min: 0.899, max: 0.901}}}
  - wait: {for: 1h}
expect: {nodes: 2, running: 12, launches: 0, evictionsByCause: {Underutilized: {min: 1, max: 6}}}

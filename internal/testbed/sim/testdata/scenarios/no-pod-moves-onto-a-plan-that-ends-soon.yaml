version: 1
description: The plan has under three hours left, so the pods stay on spot. They move once it is extended.
manifests: [../../../../../examples/workloads/cluster.yaml, ../manifests/app.yaml]
pools: {maxVCPUs: 8, capacityTypes: [spot, on-demand]}
commitments:
  savingsPlans: [{type: Compute, dollarsPerHour: 0.88, discount: 28%}]
timeline:
  - {at: 10m, measure: true}
  - apply:
      - apiVersion: v1
        kind: ConfigMap
        metadata: {name: dovetail-commitments, namespace: kube-system}
        data:
          commitments.yaml: |
            version: 1
            savingsPlans: [{type: Compute, dollarsPerHour: 0.88, discount: 28%, ends: 2026-01-05T03:00:00Z}]
  - {at: 2h, expect: {onDemandShare: 0, launches: 0, evictions: 0, unusedCommitmentPerHour: {min: 0.879}}}
  - apply:
      - apiVersion: v1
        kind: ConfigMap
        metadata: {name: dovetail-commitments, namespace: kube-system}
        data:
          commitments.yaml: |
            version: 1
            savingsPlans: [{type: Compute, dollarsPerHour: 0.88, discount: 28%, ends: 2027-01-05}]
expect: {within: 30m, onDemandShare: 1, running: 28}

version: 1
description: A plan that is bought later is filled one node at a time.
manifests: [../../../../../examples/workloads/cluster.yaml, ../manifests/app.yaml]
pools: {maxVCPUs: 8, capacityTypes: [spot, on-demand]}
commitments:
  savingsPlans: [{type: Compute, dollarsPerHour: 0.66, discount: 28%, starts: 20m}]
nodes: {bootTime: 40s, podStartTime: 20s}
timeline:
  - patch: {kind: NodePool, name: default, merge: {spec: {disruption: {budgets: [{nodes: "1"}]}}}}
  - {at: 20m, expect: {running: 28, onDemandShare: 0}}
  - measure: true
  - apply:
      - apiVersion: v1
        kind: ConfigMap
        metadata: {name: dovetail-commitments, namespace: kube-system}
        data:
          commitments.yaml: |
            version: 1
            savingsPlans: [{type: Compute, dollarsPerHour: 0.66, discount: 28%}]
  - wait: {for: 1h}
  - expect: {launches: {max: 4}, peakInstances: 5, evictions: {max: 21}, mostEvictionsOfOnePod: 1, lowestDisruptionShare: {min: 0.75}}
  - measure: true
  - wait: {for: 30m}
expect: {launches: 0, evictions: 0, unusedCommitmentPerHour: {max: 0.01}, meanBillPerHour: {max: 0.81}}

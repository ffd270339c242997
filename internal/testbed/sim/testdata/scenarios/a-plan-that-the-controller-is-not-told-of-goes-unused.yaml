version: 1
description: The fleet is spot, so the account pays for it and for the whole plan, until the plan ends.
manifests: [../../../../../examples/workloads/cluster.yaml, ../../../../../examples/workloads/web.yaml]
pools: {capacityTypes: [spot, on-demand], consolidateAfter: Never}
commitments:
  savingsPlans: [{type: Compute, dollarsPerHour: 2, discount: 28%, ends: 2026-01-05T00:30:00Z}]
timeline:
  - {at: 20m, measure: true}
  - wait: {for: 20m}
expect:
  onDemandShare: 0
  unusedCommitmentPerHour: {min: 0.999, max: 1.001}
  avoidablyUnusedShare: {min: 0.999}

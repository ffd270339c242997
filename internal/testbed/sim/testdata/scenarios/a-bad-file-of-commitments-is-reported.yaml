version: 1
description: An entry that AWS contradicts, one that it does not list and a bad one each get an event, the last across a restart.
manifests:
  - ../../../../../examples/workloads/cluster.yaml
  - apiVersion: v1
    kind: ConfigMap
    metadata: {name: dovetail-commitments, namespace: kube-system}
    data:
      commitments.yaml: "{version: 1, savingsPlans: [{id: main, dollarsPerHour: 3}, {id: mistyped}]}"
commitments:
  savingsPlans: [{id: main, type: Compute, dollarsPerHour: 2, discount: 28%}]
timeline:
  - expect:
      within: 2m
      events:
        - {reason: CommitmentDiffers, text: "dollarsPerHour is 3, and AWS has 2"}
        - {reason: CommitmentUnresolved, text: "savingsPlans[1]: AWS does not list mistyped"}
      noEvents: [{text: has not been read}]
  - patch: {kind: ConfigMap, namespace: kube-system, name: dovetail-commitments, merge: {data: {commitments.yaml: "{version: 1, savingsPlans: [{discount: 28}]}"}}}
  - wait: {for: 1m}
  - restart: {kill: true}
  - measure: true
expect:
  within: 5m
  events:
    - {reason: BadCommitments, text: the last good one stays in force}
    - {reason: CommitmentDiffers}

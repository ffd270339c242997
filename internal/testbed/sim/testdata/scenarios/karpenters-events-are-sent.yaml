version: 1
description: What alerts and runbooks select on is sent under Karpenter's reasons.
manifests:
  - ../../../../../examples/workloads/cluster.yaml
  - ../../../../../test/e2e/testdata/manifests/apps.yaml
  - {apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: solo}, spec: {maxUnavailable: 0, selector: {matchLabels: {app: solo}}}}
pools: {capacityTypes: [spot, on-demand], consolidateAfter: 0s}
timeline:
  - patch: {kind: NodePool, name: default, merge: {spec: {template: {spec: {terminationGracePeriod: 2m}}}}}
  - {shortage: {}, for: 10s}
  - scale: {name: core, replicas: 2}
  - expect: {within: 10m, running: 2, events: [{kind: NodeClaim, reason: InsufficientCapacityError}, {kind: Pod, reason: InsufficientCapacityError}, {reason: Nominated}, {reason: Unconsolidatable}]}
  - patch: {kind: NodePool, name: default, merge: {spec: {template: {metadata: {labels: {release: two}}}}}}
  - expect: {within: 10m, events: [{reason: DisruptionLaunching}, {reason: DisruptionWaitingReadiness}, {reason: Evicted}, {reason: DisruptionTerminating}]}
  - wait: {until: settled}
  - interrupt: {}
  - expect: {within: 5m, events: [{reason: SpotInterrupted}, {reason: TerminatingOnInterruption}]}
  - scale: {name: solo, replicas: 1}
  - expect: {within: 5m, running: 3, events: [{reason: DisruptionBlocked}]}
  - delete: {kind: NodeClaim}
  - expect: {within: 5m, events: [{reason: TerminationGracePeriodExpiring}, {reason: FailedDraining}, {reason: Disrupted}]}
  - patch: {kind: NodePool, name: default, merge: {spec: {template: {spec: {requirements: [{key: node.kubernetes.io/instance-type, operator: In, values: [none.large]}]}}}}}
  - scale: {name: solo, replicas: 9}
expect: {within: 5m, events: [{reason: NoCompatibleInstanceTypes}, {reason: FailedScheduling}]}

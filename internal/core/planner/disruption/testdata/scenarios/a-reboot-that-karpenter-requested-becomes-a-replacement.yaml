version: 1
description: The fault lasts, so the node is replaced.
manifests: [cluster.yaml, apps.yaml]
pools: {only: {node.kubernetes.io/instance-type: [c6a.large]}}
controller: {env: {FEATURE_GATES: NodeRepair=true}}
timeline:
  - scale: {name: holder, replicas: 1}
  - expect: {within: 3m, running: 1, nodes: 1}
  - measure: true
  - stopController: {}
  - patch: {kind: Node, merge: {spec: {taints: [{key: karpenter.sh/rebooting, effect: NoSchedule}]}}}
  - patch: {kind: NodeClaim, merge: {metadata: {annotations: {karpenter.sh/reboot-pre-boot-id: one, karpenter.sh/reboot-termination-grace-period: 5m}}}}
  - patch:
      kind: NodeClaim
      status: true
      json: [{op: add, path: /status/conditions/-, value: {type: Rebooting, status: "True", reason: RebootRequested, message: "", lastTransitionTime: "2026-01-01T00:00:00Z"}}]
  - patch:
      kind: Node
      count: 1
      status: true
      json: [{op: add, path: /status/conditions/-, value: {type: AcceleratedHardwareReady, status: "False", reason: NvidiaXID48Error}}]
  - recover: true
  - wait: {for: 15m}
expect: {launches: 1, removals: 1, running: 1, nodes: 1, evictionsByCause: {Unhealthy: 1}}

version: 1
description: The node is back when Dovetail takes over. It takes pods again, and goes once it is empty.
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
  - patch: {kind: Node, merge: {metadata: {labels: {karpenter.sh/initialized: null}}}}
  - patch:
      kind: NodeClaim
      status: true
      merge:
        status:
          conditions:
            - {type: Launched, status: "True", reason: Launched, message: "", lastTransitionTime: "2026-01-01T00:00:00Z"}
            - {type: Registered, status: "True", reason: Registered, message: "", lastTransitionTime: "2026-01-01T00:00:00Z"}
            - {type: Initialized, status: "Unknown", reason: Rebooting, message: "", lastTransitionTime: "2026-01-01T00:00:00Z"}
            - {type: Rebooting, status: "True", reason: RebootIssued, message: "", lastTransitionTime: "2026-01-01T00:00:00Z"}
  - recover: true
  - wait: {for: 1m}
  - scale: {name: small, replicas: 2}
  - expect: {within: 1m, running: 3, launches: 0}
  - scale: {name: small, replicas: 0}
  - scale: {name: holder, replicas: 0}
expect: {within: 5m, nodes: 0, events: [{reason: DisruptionTerminating, text: Empty}]}

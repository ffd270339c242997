version: 1
description: The new template has a taint that the pods do not tolerate, so no node goes until that is taken back.
manifests: [cluster.yaml, apps.yaml]
controller: {env: {FEATURE_GATES: "StaticCapacity=true,TerminateFirstDrift=true"}}
timeline:
  - delete: {kind: NodePool, name: default}
  - apply:
      - apiVersion: karpenter.sh/v1
        kind: NodePool
        metadata: {name: static}
        spec:
          replicas: 3
          limits: {nodes: "3"}
          template:
            spec:
              nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}
              requirements: [{key: node.kubernetes.io/instance-type, operator: In, values: [c6a.large]}]
  - expect: {within: 5m, nodes: 3}
  - scale: {name: holder, replicas: 3}
  - expect: {within: 2m, running: 3}
  - measure: true
  - patch: {kind: NodePool, name: static, merge: {spec: {template: {metadata: {labels: {rev: two}}, spec: {taints: [{key: other, effect: NoSchedule}]}}}}}
  - wait: {for: 30m}
  - expect: {removals: 0, running: 3}
  - patch: {kind: NodePool, name: static, merge: {spec: {template: {spec: {taints: null}}}}}
  - wait: {for: 20m}
expect: {launches: 3, removals: 3, running: 3}

version: 1
description: A zone's nodes turn NotReady and its launches never join. Pods run elsewhere, and its recovery evicts nothing.
manifests: [../../../../examples/workloads/cluster.yaml, ../manifests/apps.yaml]
pools: {consolidateAfter: 3s, annotations: {dovetail.sh/join-timeout: 20s}}
nodes: {bootTime: 1s}
timeline:
  - patch:
      kind: Deployment
      name: solo
      merge: {spec: {template: {spec: {tolerations: [{key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 1}]}}}}
  - scale: {name: solo, replicas: 3}
  - wait: {until: running, timeout: 6m}
  - expect: {zoneShares: {us-east-1a: {min: 0.3}}}
  - zoneFailure: {zone: us-east-1a}
  - expect: {within: 6m, lostPods: 1}
  - scale: {name: solo, replicas: 6}
  - wait: {until: running, timeout: 6m}
  - measure: true
  - recover: true
  - wait: {until: settled, quiet: 22s, timeout: 6m}
expect: {within: 6m, running: 6, evictions: 0, launches: 0, noLeaks: true}

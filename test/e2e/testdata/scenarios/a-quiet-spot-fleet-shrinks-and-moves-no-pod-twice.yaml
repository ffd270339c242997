version: 1
description: 14 spot nodes are half used. The fleet shrinks, settles, and no pod moves twice.
manifests: [../../../../examples/workloads/cluster.yaml, ../../../../examples/workloads/night.yaml]
pools: {maxVCPUs: 16, capacityTypes: [spot], consolidateAfter: Never, only: {karpenter.k8s.aws/instance-category: [m, r]}}
controller: {env: {FEATURE_GATES: SpotToSpotConsolidation=true}}
nodes: {bootTime: 1s}
timeline:
  - wait: {until: running, timeout: 6m}
  - scale: {selector: role=service, replicas: 16}
  - wait: {until: running, timeout: 6m}
  - delete: {kind: Deployment, selector: role=placeholder}
  - expect: {within: 6m, instances: 14, running: 48}
  - report: the evening
  - measure: true
  - patch: {kind: NodePool, name: default, merge: {metadata: {annotations: {dovetail.sh/eviction-cost: "0"}}, spec: {disruption: {consolidateAfter: 3s}}}}
  - expect: {within: 6m, removals: {min: 1}}
  - wait: {until: settled, quiet: 25s, timeout: 6m}
expect: {within: 7m, running: 48, instances: {max: 13}, mostEvictionsOfOnePod: {max: 1}, noTaints: true, noLeaks: true}

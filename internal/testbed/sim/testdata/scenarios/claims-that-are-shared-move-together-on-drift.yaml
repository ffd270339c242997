version: 1
description: A shared claim stays on its drifted node until its last pod has gone. All its pods then run on one replacement.
manifests:
  - ../../../../../examples/workloads/cluster.yaml
  - ../../../../../examples/workloads/dra-drivers.yaml
  - ../../../../../examples/workloads/gpu-claims.yaml
nodes: {bootTime: 45s, podStopTime: 10s}
timeline:
  - scale: {name: notebooks, replicas: 3}
  - {after: 5m, expect: {running: 3, launches: 1, instanceTypes: [g4dn.xlarge]}}
  - measure: true
  - patch: {kind: NodePool, name: gpu, merge: {spec: {template: {metadata: {labels: {rev: "2"}}}}}}
  - wait: {for: 30m}
expect:
  {running: 3, launches: 1, removals: 1, instanceTypes: [g4dn.xlarge], evictionsByCause: {Drifted: 3}, mostEvictionsOfOnePod: 1,
   longestPendingSeconds: {max: 30}, noLeaks: true, noTaints: true}

version: 1
description: Five busy nodes drift to a broken image. All keep serving, failed replacements go, and the stall is reported.
manifests: [cluster.yaml, apps.yaml]
pools: {only: {node.kubernetes.io/instance-type: [c6a.xlarge]}}
nodes: {faults: [{never: join, images: [broken]}]}
timeline:
  - scale: {name: core, replicas: 20}
  - wait: {until: running}
  - measure: true
  - patch: {kind: EC2NodeClass, name: default, merge: {spec: {amiFamily: AL2023, amiSelectorTerms: [{name: broken}]}}}
  - after: 4h
    expect: {evictions: 0, lowestReadyShare: 1, nodes: 5, launches: {min: 2, max: 24}, peakInstances: {max: 8}, events: [{kind: NodePool, reason: ReplacementStalled}]}
  - expect: {within: 1h, instances: 5, noTaints: true}
  - patch: {kind: EC2NodeClass, name: default, merge: {spec: {amiSelectorTerms: [{name: mended}]}}}
  - wait: {for: 2h}
expect: {instances: 5, evictions: 20, mostEvictionsOfOnePod: 1, noTaints: true, noLeaks: true}

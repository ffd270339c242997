# The fields of version 1 that describe a long run. Tests read this file, and it must never be edited to pass.
version: 1
manifests:
  - {apiVersion: karpenter.sh/v1, kind: NodePool, metadata: {name: default}}
  - {apiVersion: apps/v1, kind: Deployment, metadata: {name: web, labels: {tier: front}}, spec: {replicas: 10}}
pools: {consolidateAfter: 1d12h}
timeline:
  - load:
      kind: Deployment
      namespace: "*"
      selector: tier=front
      count: 1
      replicas: {min: 8}
      autoscale: {minReplicas: 2, maxReplicas: 30}
      utilization: 70
      cycle: {period: 1d, swing: 0.4, peakAt: 14h, lag: 1h}
      points: [{at: 5d, level: 1}, {at: 5d6h, level: 0.5}]
      noise: 0.1
      noiseTime: 5m
  - rollout: {name: web}
  - repeat:
      every: 1h
      random: true
      for: 5d
      times: 100
      steps:
        - apply: [{apiVersion: batch/v1, kind: Job, metadata: {generateName: ci-}}]
  - wait: {for: 7d}

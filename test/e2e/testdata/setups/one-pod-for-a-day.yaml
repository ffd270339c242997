version: 1
description: One pod runs and one fits no node, for longer than any test lasts.
manifests: [../../../../examples/workloads/cluster.yaml]
nodes: {bootTime: 1s}
timeline:
  - wait: {until: poolsReady, timeout: 6m}
  - apply:
      - {apiVersion: v1, kind: Pod, metadata: {name: small}, spec: {containers: [{name: a, image: a, resources: {requests: {cpu: "1"}}}]}}
      - {apiVersion: v1, kind: Pod, metadata: {name: huge}, spec: {containers: [{name: a, image: a, resources: {requests: {cpu: "9000"}}}]}}
  - expect: {within: 6m, running: 1, meanLowerBoundPerHour: {min: 0.000001}, events: [{reason: FailedScheduling, text: of cpu}]}
  - report: warm
  - wait: {for: 24h}

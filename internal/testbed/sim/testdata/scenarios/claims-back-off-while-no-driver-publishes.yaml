version: 1
description: The driver runs but never publishes. Each node is given up, and retries slow down and say why.
manifests:
  - ../../../../../examples/workloads/cluster.yaml
  - ../../../../../examples/workloads/dra-drivers.yaml
  - ../../../../../examples/workloads/gpu-claims.yaml
pools: {annotations: {dovetail.sh/startup-timeout: 2m}}
nodes: {bootTime: 45s, faults: [{never: publishDevices}]}
timeline:
  - scale: {name: inference, replicas: 1}
  - wait: {for: 2h}
  - expect: {removals: {min: 2}, peakInstances: {max: 2}, events: [{reason: NeverInitialized}, {kind: Pod, text: backing off}]}
  - measure: true
  # With no back-off there would be about 40 launches. At its longest, 15 minutes, it allows one every 18.
  - wait: {for: 2h}
expect: {launches: {max: 7}, running: 0}

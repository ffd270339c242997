version: 1
description: No node ever loses its startup taint. Retries slow down and say why.
manifests: [../../../../examples/workloads/cluster.yaml, ../manifests/apps.yaml]
pools: {annotations: {dovetail.sh/startup-timeout: 5s}}
nodes: {bootTime: 1s, faults: [{never: loseStartupTaints}]}
timeline:
  - patch: {kind: NodePool, name: default, merge: {spec: {template: {spec: {startupTaints: [{key: example.com/agent, effect: NoSchedule}]}}}}}
  - scale: {name: solo, replicas: 1}
  - expect: {within: 6m, removals: {min: 2}, events: [{reason: NeverInitialized}, {kind: Pod, text: backing off}]}
  - measure: true
  # With no back-off there would be a launch about every 8 seconds.
  - wait: {for: 20s}
expect: {launches: {max: 1}, running: 0}

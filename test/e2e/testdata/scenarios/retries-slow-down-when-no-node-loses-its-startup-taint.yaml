version: 1
description: No node ever loses its startup taint. Retries slow down and say why.
manifests: [../../../../examples/workloads/cluster.yaml, ../manifests/apps.yaml]
pools: {annotations: {dovetail.sh/startup-timeout: 5s}}
nodes: {bootTime: 1s, faults: [{never: loseStartupTaints}]}
timeline:
  - patch: {kind: NodePool, name: default, merge: {spec: {template: {spec: {startupTaints: [{key: example.com/agent, effect: NoSchedule}]}}}}}
  - scale: {name: solo, replicas: 1}
  - expect: {within: 6m, removals: {min: 2}}
  - measure: true
  # With no back-off there would be a launch about every 8 seconds.
  - wait: {for: 25s}
expect: {launches: {max: 2}, running: 0, events: [{text: example.com/agent}]}

version: 1
description: An inf2.24xlarge has four devices for a third of the price, but no device groups. A trn1.32xlarge has four groups of four.
manifests:
  - ../../../../../examples/workloads/cluster.yaml
  - ../../../../../examples/workloads/dra-drivers.yaml
  - ../manifests/neuron-claims.yaml
nodes: {bootTime: 45s}
timeline:
  - scale: {name: connected, replicas: 1}
  - {after: 5m, expect: {running: 1, launches: 1, instanceTypes: [trn1.32xlarge]}}
  - scale: {name: connected, replicas: 4}
  - {after: 5m, expect: {running: 4, launches: 1}}
  - scale: {name: connected, replicas: 5}
  - wait: {for: 30m}
expect: {running: 5, launches: 2, removals: 0, instanceTypes: [trn1.32xlarge]}

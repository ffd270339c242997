version: 1
description: The first GPU node never advertises its GPU. It is replaced after a bounded wait.
manifests: [../../../../examples/workloads/cluster.yaml, ../manifests/apps.yaml, ../manifests/gpu-pool.yaml]
pools: {annotations: {dovetail.sh/startup-timeout: 10s}}
nodes: {bootTime: 1s, faults: [{never: advertiseDevices, first: 1}]}
timeline:
  - scale: {name: gpu, replicas: 1}
  - expect: {within: 6m, events: [{reason: NeverInitialized}]}
  # The next may take its time.
  - patch: {kind: NodePool, name: gpu, merge: {metadata: {annotations: {dovetail.sh/startup-timeout: null}}}}
expect: {within: 6m, running: 1, launches: {min: 2}, instances: 1, noLeaks: true}

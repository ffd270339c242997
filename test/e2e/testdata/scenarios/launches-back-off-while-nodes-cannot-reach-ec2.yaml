version: 1
description: The nodes' own EC2 calls fail too, so none joins. Launches back off, no offering is blamed, and the pod runs afterwards.
manifests: [../../../../examples/workloads/cluster.yaml, ../manifests/apps.yaml]
pools: {annotations: {dovetail.sh/join-timeout: 10s}}
nodes: {bootTime: 1s}
timeline:
  - wait: {until: poolsReady, timeout: 6m}
  - outage: {calls: ["ec2:Describe*"], nodes: true}
  - scale: {name: solo, replicas: 1}
  - expect: {within: 6m, removals: {min: 1}}
  - {after: 20s, expect: {running: 0, launches: {max: 3}}}
  - patch: {kind: NodePool, name: default, merge: {metadata: {annotations: {dovetail.sh/join-timeout: null}}}}
  - recover: true
expect: {within: 6m, running: 1, instances: 1, noLeaks: true, noEvents: [{reason: InsufficientCapacityError}]}

version: 1
description: The nodes' own EC2 calls fail too, so none joins. Launches back off, across a restart too, no offering is blamed, and the pod runs afterwards.
manifests: [../../../../examples/workloads/cluster.yaml, ../manifests/apps.yaml]
nodes: {bootTime: 1s}
timeline:
  - scale: {name: solo, replicas: 1}
  - wait: {until: running, timeout: 6m}
  - outage: {calls: ["ec2:Describe*"], nodes: true}
  - patch: {kind: NodePool, name: default, merge: {metadata: {annotations: {dovetail.sh/join-timeout: 5s}}}}
  - scale: {name: solo, replicas: 2}
  - expect: {within: 6m, removals: {min: 2}, events: [{kind: Pod, text: backing off}]}
  - restart: {}
  - measure: true
  # The rate of launches is judged in the simulator, where time is exact.
  - expect: {within: 6m, running: 1, events: [{kind: Pod, text: backing off}]}
  - patch: {kind: NodePool, name: default, merge: {metadata: {annotations: {dovetail.sh/join-timeout: null}}}}
  - recover: true
expect: {within: 6m, running: 2, instances: 2, noLeaks: true, noEvents: [{reason: InsufficientCapacityError}]}

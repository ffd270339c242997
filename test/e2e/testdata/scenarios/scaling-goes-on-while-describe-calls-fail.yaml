version: 1
description: EC2's reads and pricing fail. Scaling goes on, across a restart too, and each message names its true cause.
manifests: [../../../../examples/workloads/cluster.yaml, ../manifests/apps.yaml]
nodes: {bootTime: 1s}
timeline:
  - patch: {kind: NodePool, name: default, merge: {spec: {limits: {cpu: 100}}}}
  - scale: {name: solo, replicas: 1}
  - wait: {until: running, timeout: 6m}
  - outage: {calls: ["ec2:Describe*", "pricing:*"]}
  - scale: {name: solo, replicas: 2}
  - wait: {until: running, timeout: 6m}
  - restart: {}
  - scale: {name: solo, replicas: 4}
  - expect:
      within: 6m
      running: 4
      launches: 4
      removals: 0
      events: [{text: Describe}]
      noEvents: [{kind: Pod, text: limit}]
  - patch: {kind: NodePool, name: default, merge: {spec: {limits: {cpu: 0}}}}
  - scale: {name: solo, replicas: 5}
expect: {within: 6m, events: [{kind: Pod, text: limits cpu to 0}], launches: 4, noLeaks: true}

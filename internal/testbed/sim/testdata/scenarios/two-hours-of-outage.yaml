version: 1
description: EC2's reads fail for two hours. Scaling goes on, across a restart too, and no node is blamed or removed for it.
manifests: [../../../../../examples/workloads/cluster.yaml]
pools: {maxVCPUs: 32}
nodes: {bootTime: 45s, cniTimeFactor: 1}
timeline:
  - patch: {kind: NodePool, name: default, merge: {spec: {limits: {cpu: 1000}}}}
  - apply: [../../../../../examples/workloads/web.yaml]
  - wait: {until: running}
  - wait: {until: settled, quiet: 5m, timeout: 1h}
  - measure: true
  - {for: 2h, outage: {calls: ["ec2:Describe*", "pricing:*"]}}
  - {at: 10m, scale: {name: web-0001, replicas: 60}}
  - expect: {within: 3m, running: 518, events: [{reason: AWSDataStale, text: ec2:Describe}]}
  - {at: 1h, restart: {kill: true}}
  - scale: {name: web-0001, replicas: 120}
  - expect: {within: 3m, running: 578}
  - {at: 110m, scale: {name: web-0001, replicas: 180}}
  - expect: {within: 3m, running: 638}
  - {at: 119m, expect: {removals: 0, evictions: 0, noEvents: [{kind: Pod, reason: FailedScheduling}, {reason: AWSDataFresh}]}}
  - {at: 125m, scale: {name: web-0001, replicas: 3}}
expect: {within: 1h, running: 461, removals: {min: 1}, events: [{reason: AWSDataFresh}], noLeaks: true}

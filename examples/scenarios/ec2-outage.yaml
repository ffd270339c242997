version: 1
description: EC2's reads and pricing answer 500 while launches work. Scaling goes on, across a restart too.
manifests: [../workloads/cluster.yaml]
pools: {maxVCPUs: 32}
timeline:
  - patch: {kind: NodePool, name: default, merge: {spec: {limits: {cpu: 1000}}}}
  - wait: {until: poolsReady, timeout: 2m}
  - apply: [../workloads/web.yaml]
  - wait: {until: running}
  - measure: true
  - outage: {calls: ["ec2:Describe*", "pricing:*"]}
  - {at: 150s, scale: {name: web-0001, replicas: 60}}
  - expect: {within: 2m, running: 518}
  - report: in the outage
  - restart: {}
  - scale: {name: web-0001, replicas: 120}
expect: {within: 2m, running: 578, noEvents: [{kind: Pod, text: limit}]}

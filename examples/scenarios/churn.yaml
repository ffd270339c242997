version: 1
description: A settled fleet meets five minutes of scaling and one drain. What does keeping up cost in evictions?
manifests: [../workloads/cluster.yaml]
pools: {maxVCPUs: 32}
timeline:
  - wait: {until: poolsReady, timeout: 2m}
  - apply: [../workloads/spread.yaml]
  - wait: {until: running}
  - wait: {until: settled, timeout: 6m, optional: true}
  - report: before the script
  - measure: true
  - scale: {name: spread-0008, replicas: 120}
  - {at: 30s, scale: {name: spread-0013, replicas: 30}}
  - {at: 60s, scale: {name: spread-0000, replicas: 25}}
  - {at: 90s, scale: {name: spread-0008, replicas: 80}}
  - {at: 120s, drain: {}}
  - {at: 150s, scale: {name: spread-0039, replicas: 110}}
  - {at: 180s, scale: {name: spread-0013, replicas: 12}}
  - {at: 210s, scale: {name: spread-0000, replicas: 40}}
  - {at: 240s, scale: {name: spread-0039, replicas: 80}}
  - {at: 300s, report: after the script}
  - wait: {until: settled, timeout: 6m, optional: true}
expect: {within: 2m, running: 534, noLeaks: true}

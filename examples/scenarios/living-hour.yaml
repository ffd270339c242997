version: 1
description: A day of the living cluster in one hour, with a whole cycle of load, ten roll-outs, and a CI job every five minutes.
manifests: [../workloads/cluster.yaml]
pools: {maxVCPUs: 32}
nodes: {bootTime: 40s}
timeline:
  - wait: {until: poolsReady, timeout: 2m}
  - apply: [../workloads/web.yaml]
  - wait: {until: running}
  - wait: {for: 3m}
  - measure: true
  - load:
      replicas: {min: 8}
      autoscale: {minReplicas: 2}
      cycle: {period: 1h, swing: 0.4, lag: 3m}
      noise: 0.12
  - repeat: {every: 6m, times: 10, steps: [{at: 2m, rollout: {count: 1}}]}
  - repeat: {every: 5m, times: 12, steps: [apply: [../workloads/ci.yaml]]}
  - {at: 1h, report: end of the hour}
expect: {within: 10m, pending: 0, stuck: 0, noLeaks: true, longestPendingSeconds: {max: 600}}

version: 1
description: A week of 60 web services, with HPAs that follow a daily cycle, 120 roll-outs a day, and CI jobs. Try --for 1h.
manifests: [../workloads/cluster.yaml]
pools: {maxVCPUs: 32}
nodes: {bootTime: 40s}
timeline:
  - wait: {until: poolsReady, timeout: 2m}
  - apply: [../workloads/web.yaml]
  - wait: {until: running}
  - wait: {for: 3m}
  - measure: true

  # The 18 larger services have HPAs. The week starts with the load at its mean, and rising.
  - load:
      replicas: {min: 8}
      autoscale: {minReplicas: 2}
      cycle: {period: 1d, swing: 0.4, lag: 70m}
      noise: 0.12

  - repeat:
      every: 12m
      random: true
      steps:
        - rollout: {count: 1}

  # CI builds come at all hours, and far more often in the working hours of five days.
  - repeat:
      every: 30m
      random: true
      steps:
        - apply: [../workloads/ci.yaml]
  - repeat:
      every: 1d
      times: 5
      steps:
        - at: 2h
          repeat:
            every: 6m
            random: true
            for: 8h
            steps:
              - apply: [../workloads/ci.yaml]

  - repeat:
      every: 1d
      times: 6
      steps:
        - {at: 1d, report: end of day}
  - {at: 7d, report: end of the week}
expect: {within: 10m, pending: 0, stuck: 0, failedJobs: 0, noLeaks: true, longestPendingSeconds: {max: 600}}

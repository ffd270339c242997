version: 1
description: The old pod serves until only its grace period is left.
manifests: [cluster.yaml, apps.yaml]
pools: {capacityTypes: [spot]}
nodes: {bootTime: 40s, podStartTime: 20s}
timeline:
  - wait: {until: running}
  - measure: true
  - slowPods: {startTime: 3m}
  - interrupt: {}
  - {after: 85s, expect: {evictions: 0, running: 2}}
  - {after: 10s, expect: {evictions: 2}}
  - wait: {for: 5m}
expect: {running: 2, lostPods: 0, noLeaks: true, events: [{reason: Downtime, text: its node ends too soon}]}

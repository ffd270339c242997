version: 1
description: One zone is 3% cheaper and no pod asks to be spread. The pool spreads itself, and stays so when prices change.
manifests: [../workloads/cluster.yaml]
pools: {maxVCPUs: 32, capacityTypes: [spot]}
spotPriceFactors: {us-east-1a: 0.97}
timeline:
  - wait: {until: poolsReady, timeout: 2m}
  - {apply: [../workloads/web.yaml], waves: {count: 6, every: 20s}}
  - wait: {until: running}
  - wait: {until: settled, quiet: 60s, timeout: 6m, optional: true}
  - expect: {largestZoneShare: {max: 0.4}}
  - report: after growth
  - measure: true
  - price: {zone: us-east-1a, factor: 1}
  - price: {zone: us-east-1b, factor: 0.97}
  - wait: {for: 1m}
expect: {running: 461, evictions: 0, largestZoneShare: {max: 0.4}}

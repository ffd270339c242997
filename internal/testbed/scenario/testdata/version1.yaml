version: 1
name: everything
description: Every field of the format's first version.
seed: 7
manifests: [version1-pool.yaml]
pools:
  maxVCPUs: 16
  capacityTypes: [spot]
  only: {kubernetes.io/arch: [arm64]}
  consolidationPolicy: WhenEmpty
  consolidateAfter: 5m
  annotations: {dovetail.sh/zone-balance: Required}
subnets:
  - {id: subnet-small, zone: us-east-1a, cidr: 10.0.0.0/26}
  - {zone: us-east-1b, cidr: 10.0.4.0/22, tags: {}}
spotPriceFactors: {us-east-1a: 0.9}
nodes:
  bootTime: 70s
  agentTime: 2s
  podStartTime: 3s
  podStopTime: 4s
  cniTimeFactor: 1
  staticPods: [{name: agent, cpu: 10m, memory: 32Mi}]
  faults: [{never: join, images: ["*bottlerocket*"], zones: [us-east-1a], instanceTypes: [g5.*], first: 1}]
  reuseNames: true
controller: {env: {LOG_LEVEL: debug}, args: [--batch-idle-duration=2s], serviceAccount: kube-system/karpenter}
timeline:
  - wait: {until: poolsReady, timeout: 2m}
  - measure: true
  - apply: [version1-pool.yaml, {apiVersion: v1, kind: ConfigMap, metadata: {name: late}}]
    waves: {count: 2, every: 20s}
  - {at: 1m, scale: {namespace: default, name: web, replicas: 3}}
  - {after: 5s, patch: {kind: NodePool, name: default, merge: {spec: {weight: 5}}}}
  - patch: {kind: Deployment, selector: tier=web, json: [{op: remove, path: /spec/paused}]}
  - delete: {kind: Node, count: 2}
  - drain: {node: ""}
  - interrupt: {count: 2, notice: 30s, zones: [us-east-1*]}
  - price: {zone: us-east-1b, factor: 0.5}
  - restart: {program: apiserver, kill: false}
  - {for: 2h, outage: {calls: ["ec2:Describe*"], error: throttled, nodes: true}}
  - shortage: {instanceTypes: [m5.*], zones: [us-east-1a], capacityType: spot, remaining: 3}
  - tenant: {subnet: subnet-small, addresses: 20}
  - zoneFailure: {zone: us-east-1b}
  - stopController: {kill: true}
  - recover: true
  - wait: {for: 1m}
  - wait: {until: settled, quiet: 30s, optional: true}
  - report: afterwards
  - expect: {running: 3}
expect:
  within: 2m
  running: 3
  pending: 0
  stuck: 0
  peakStuck: 0
  nodes: {min: 1}
  nodeClaims: {min: 1}
  instances: {min: 1, max: 3}
  peakInstances: {max: 5}
  launches: {max: 9}
  removals: {max: 9}
  evictions: {max: 6}
  mostEvictionsOfOnePod: {max: 2}
  lostPods: {max: 1}
  lowestReadyShare: {min: 0.3}
  longestPendingSeconds: {max: 300}
  costPerHour: {max: 1}
  meanCostPerHour: {max: 1}
  peakCostPerHour: {max: 2}
  largestZoneShare: {max: 0.7}
  zoneShares: {us-east-1a: {min: 0.3}}
  instanceTypes: ["m*"]
  capacityTypes: [spot]
  events: [{kind: Node, reason: SpotInterrupted, text: spot}]
  noEvents: [{reason: FailedDraining}]
  noLeaks: true
  noTaints: true

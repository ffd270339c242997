version: 1
description: A StatefulSet's pod has no successor until its dead node is gone and the pod is garbage collected. The replacement is kept for it.
manifests:
  - cluster.yaml
  - apiVersion: apps/v1
    kind: StatefulSet
    metadata: {name: db}
    spec:
      replicas: 3
      selector: {matchLabels: {app: db}}
      template:
        metadata: {labels: {app: db}}
        spec:
          containers: [{name: app, ports: [{containerPort: 80, hostPort: 80}], resources: {requests: {cpu: 10m, memory: 16Mi}}}]
pools: {only: {node.kubernetes.io/instance-type: [c6a.large]}}
nodes: {bootTime: 45s}
controller: {env: {FEATURE_GATES: NodeRepair=true}}
timeline:
  - expect: {within: 10m, running: 3, nodes: 3, largestZoneShare: {max: 0.34}}
  - measure: true
  - zoneFailure: {zone: us-east-1a}
  - wait: {for: 65m}
# The first replacement is launched in the dead zone, and never joins.
expect: {running: 3, nodes: 3, launches: 2, noEvents: [{reason: DisruptionTerminating, text: Empty}]}

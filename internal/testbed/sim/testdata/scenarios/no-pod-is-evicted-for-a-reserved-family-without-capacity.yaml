version: 1
description: Replacements that EC2 refuses leave the spot nodes as they are.
manifests: [../../../../../examples/workloads/cluster.yaml, ../manifests/app.yaml]
pools: {maxVCPUs: 8, capacityTypes: [spot, on-demand]}
commitments:
  reservedInstances: [{instanceType: r6i.2xlarge, count: 2, dollarsPerHour: 0.3}]
timeline:
  - {at: 10m, measure: true}
  - shortage: {instanceTypes: [r6i.*], capacityType: on-demand}
  - apply:
      - apiVersion: v1
        kind: ConfigMap
        metadata: {name: dovetail-commitments, namespace: kube-system}
        data:
          commitments.yaml: |
            version: 1
            reservedInstances: [{instanceType: r6i.2xlarge, count: 2, dollarsPerHour: 0.3}]
  - wait: {for: 1h}
  - expect: {running: 28, onDemandShare: 0, launches: {max: 2}, evictions: 0}
  - recover: true
  - {after: 1h, measure: true}
  - wait: {for: 10m}
expect: {running: 28, launches: 0, evictions: 0, unusedCommitmentPerHour: {max: 0.001}, noLeaks: true}

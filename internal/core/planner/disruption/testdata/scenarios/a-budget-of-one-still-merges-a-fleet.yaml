version: 1
description: Two nodes can become one, but no wave of a single node pays by itself, and the zones are uneven on the way.
manifests: [cluster.yaml, apps.yaml]
pools: {only: {node.kubernetes.io/instance-type: [m6a.2xlarge]}}
nodes: {bootTime: 45s}
timeline:
  - scale: {name: large, replicas: 12}
  - wait: {until: running}
  - expect: {instances: 12}
  - measure: true
  - patch:
      kind: NodePool
      name: default
      merge:
        spec:
          disruption: {budgets: [{nodes: "1"}]}
          template:
            spec:
              requirements:
                - {key: node.kubernetes.io/instance-type, operator: In, values: [m6a.2xlarge, r6a.2xlarge]}
                - {key: karpenter.sh/capacity-type, operator: In, values: [on-demand]}
                - {key: topology.kubernetes.io/zone, operator: In, values: [us-east-1a, us-east-1b, us-east-1c]}
  - wait: {for: 1h}
expect: {instances: 6, instanceTypes: [r6a.2xlarge], launches: 6, peakInstances: {max: 13}, evictions: 12, mostEvictionsOfOnePod: 1, noTaints: true, steeredPods: 0}

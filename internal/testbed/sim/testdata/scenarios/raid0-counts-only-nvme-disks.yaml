# An r3.xlarge has no NVMe disk, so RAID0 leaves its pods on the root volume. It is not bought for more, and takes no storage from other types.
version: 1
manifests:
  - {apiVersion: karpenter.sh/v1, kind: NodePool, metadata: {name: default}, spec: {template: {spec: {nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default},
      requirements: [{key: node.kubernetes.io/instance-type, operator: In, values: [m5.large, r3.xlarge, m5d.2xlarge]}, {key: karpenter.sh/capacity-type, operator: In, values: [on-demand]}]}}}}
  - {apiVersion: karpenter.k8s.aws/v1, kind: EC2NodeClass, metadata: {name: default}, spec: {instanceStorePolicy: RAID0, instanceProfile: bench-node, amiSelectorTerms: [{alias: al2023@latest}],
      subnetSelectorTerms: [{tags: {karpenter.sh/discovery: bench}}], securityGroupSelectorTerms: [{tags: {karpenter.sh/discovery: bench}}]}}
  - {apiVersion: apps/v1, kind: Deployment, metadata: {name: old}, spec: {replicas: 1, selector: {matchLabels: {app: old}}, template: {metadata: {labels: {app: old}},
      spec: {nodeSelector: {node.kubernetes.io/instance-type: r3.xlarge}, containers: [{name: c, image: x, resources: {requests: {cpu: 3500m}}}]}}}}
  - {apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {replicas: 0, selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}},
      spec: {containers: [{name: c, image: x, resources: {requests: {cpu: 1, ephemeral-storage: 10Gi}}}]}}}}
  - {apiVersion: apps/v1, kind: Deployment, metadata: {name: cache}, spec: {replicas: 0, selector: {matchLabels: {app: cache}}, template: {metadata: {labels: {app: cache}},
      spec: {containers: [{name: c, image: x, resources: {requests: {cpu: 1, ephemeral-storage: 50Gi}}}]}}}}
timeline:
  - expect: {within: 5m, running: 1}
  - scale: {name: web, replicas: 1}
  - expect: {within: 5m, running: 2, instanceTypes: [m5.large, r3.xlarge]}
  - scale: {name: cache, replicas: 1}
expect: {within: 5m, running: 3, launches: 3, noEvents: [{reason: ForecastCorrected}]}

# A node with EFA loses memory to huge pages. The first one bought holds its pod, and a small pod still gets a small node.
version: 1
manifests:
  - {apiVersion: karpenter.sh/v1, kind: NodePool, metadata: {name: default}, spec: {template: {spec: {nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default},
      requirements: [{key: node.kubernetes.io/instance-type, operator: In, values: [m5.large, m5.4xlarge, c5n.9xlarge, c5n.18xlarge]}, {key: karpenter.sh/capacity-type, operator: In, values: [on-demand]}]}}}}
  - {apiVersion: karpenter.k8s.aws/v1, kind: EC2NodeClass, metadata: {name: default}, spec: {instanceProfile: bench-node, amiSelectorTerms: [{alias: al2023@latest}],
      subnetSelectorTerms: [{tags: {karpenter.sh/discovery: bench}}], securityGroupSelectorTerms: [{tags: {karpenter.sh/discovery: bench}}]}}
  - {apiVersion: apps/v1, kind: Deployment, metadata: {name: mpi}, spec: {replicas: 1, selector: {matchLabels: {app: mpi}}, template: {metadata: {labels: {app: mpi}},
      spec: {containers: [{name: c, image: x, resources: {requests: {cpu: 35, memory: 84Gi}, limits: {vpc.amazonaws.com/efa: 1}}}]}}}}
  - {apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {replicas: 0, selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}},
      spec: {nodeSelector: {karpenter.k8s.aws/instance-family: m5}, containers: [{name: c, image: x, resources: {requests: {cpu: 1500m, memory: 4Gi}}}]}}}}
timeline:
  - expect: {within: 5m, running: 1, launches: 1}
  - scale: {name: web, replicas: 1}
expect: {within: 5m, running: 2, launches: 2, instanceTypes: [c5n.18xlarge, m5.large]}

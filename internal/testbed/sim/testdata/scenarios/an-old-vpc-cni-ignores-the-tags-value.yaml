# Before v1.22 the tag kubernetes.io/role/cni=0 excludes no subnet, so a node's first interface serves pods and one node holds them all.
version: 1
subnets: [{zone: us-east-1a, cidr: 10.0.0.0/22, tags: {karpenter.sh/discovery: bench, kubernetes.io/role/cni: "0"}}]
manifests:
  - {apiVersion: karpenter.sh/v1, kind: NodePool, metadata: {name: default}, spec: {template: {spec: {nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default},
      requirements: [{key: node.kubernetes.io/instance-type, operator: In, values: [m5.large]}, {key: karpenter.sh/capacity-type, operator: In, values: [on-demand]}]}}}}
  - {apiVersion: karpenter.k8s.aws/v1, kind: EC2NodeClass, metadata: {name: default}, spec: {instanceProfile: bench-node, amiSelectorTerms: [{alias: al2023@latest}],
      subnetSelectorTerms: [{tags: {karpenter.sh/discovery: bench}}], securityGroupSelectorTerms: [{tags: {karpenter.sh/discovery: bench}}]}}
  - {apiVersion: apps/v1, kind: DaemonSet, metadata: {name: aws-node, namespace: kube-system}, spec: {selector: {matchLabels: {app: cni}}, template: {metadata: {labels: {app: cni}},
      spec: {hostNetwork: true, tolerations: [{operator: Exists}], containers: [{name: aws-node, image: "example.com/amazon-k8s-cni:v1.21.1"}]}}}}
  - {apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {replicas: 25, selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}},
      spec: {containers: [{name: c, image: x, resources: {requests: {cpu: 10m}}}]}}}}
expect: {within: 5m, running: 25, launches: 1, peakStuck: 0}

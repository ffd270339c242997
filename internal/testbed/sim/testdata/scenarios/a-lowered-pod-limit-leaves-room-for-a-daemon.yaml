# A DaemonSet that is added later fits on a node whose pod limit was lowered: the subnet has 7 addresses to spare.
version: 1
subnets: [{zone: us-east-1a, cidr: 10.0.0.0/27}]
manifests:
  - {apiVersion: karpenter.sh/v1, kind: NodePool, metadata: {name: default}, spec: {template: {spec: {nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}, requirements: [{key: karpenter.k8s.aws/instance-category, operator: In, values: [c, m, r]}, {key: karpenter.k8s.aws/instance-generation, operator: Gt, values: ['4']}, {key: kubernetes.io/arch, operator: In, values: [amd64]}, {key: karpenter.sh/capacity-type, operator: In, values: [on-demand]}]}}, disruption: {consolidateAfter: 30s}}}
  - {apiVersion: karpenter.k8s.aws/v1, kind: EC2NodeClass, metadata: {name: default}, spec: {instanceProfile: bench-node, amiSelectorTerms: [{alias: al2023@latest}], subnetSelectorTerms: [{tags: {karpenter.sh/discovery: bench}}], securityGroupSelectorTerms: [{tags: {karpenter.sh/discovery: bench}}]}}
  - {apiVersion: apps/v1, kind: DaemonSet, metadata: {name: aws-node, namespace: kube-system}, spec: {selector: {matchLabels: {k8s-app: aws-node}}, template: {metadata: {labels: {k8s-app: aws-node}}, spec: {hostNetwork: true, priorityClassName: system-node-critical, tolerations: [{operator: Exists}], containers: [{name: aws-node, image: 'example.com/amazon-k8s-cni:v1.20.0', env: [{name: WARM_IP_TARGET, value: '1'}], resources: {requests: {cpu: 50m}}}]}}}}
  - {apiVersion: apps/v1, kind: Deployment, metadata: {name: w, namespace: default}, spec: {replicas: 17, selector: {matchLabels: {app: w}}, template: {metadata: {labels: {app: w}}, spec: {containers: [{name: c, image: x, resources: {requests: {cpu: 50m, memory: 64Mi}}}]}}}}
timeline:
  - {wait: {until: running, optional: true}}
  - {report: before}
  - {apply: [{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: agent, namespace: default}, spec: {selector: {matchLabels: {app: agent}}, template: {metadata: {labels: {app: agent}}, spec: {containers: [{name: c, image: x, resources: {requests: {cpu: 1m, memory: 1Mi}}}], priorityClassName: system-node-critical}}}}]}
  - {wait: {for: 1h}}
expect: {running: 17, pending: 0, lostPods: 0}

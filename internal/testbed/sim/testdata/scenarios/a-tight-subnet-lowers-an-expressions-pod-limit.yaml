version: 1
description: The expression allows more pods than the subnet has addresses for. The node's limit is lowered, and no pod is stuck.
subnets: [{zone: us-east-1a, cidr: 10.0.0.0/27}]
manifests:
  - {apiVersion: karpenter.sh/v1, kind: NodePool, metadata: {name: default}, spec: {template: {spec: {
      nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default},
      requirements: [{key: node.kubernetes.io/instance-type, operator: In, values: [m5.xlarge]}]}}}}
  - {apiVersion: karpenter.k8s.aws/v1, kind: EC2NodeClass, metadata: {name: default}, spec: {instanceProfile: bench-node, amiSelectorTerms: [{alias: al2023@latest}],
      subnetSelectorTerms: [{tags: {karpenter.sh/discovery: bench}}], securityGroupSelectorTerms: [{tags: {karpenter.sh/discovery: bench}}],
      kubelet: {maxPods: vcpus * 10, kubeReserved: {memory: 255 + 11 * max_pods}}}}
  - {apiVersion: apps/v1, kind: DaemonSet, metadata: {name: aws-node, namespace: kube-system}, spec: {selector: {matchLabels: {k8s-app: aws-node}},
      template: {metadata: {labels: {k8s-app: aws-node}}, spec: {hostNetwork: true, priorityClassName: system-node-critical, tolerations: [{operator: Exists}],
      containers: [{name: aws-node, image: 'example.com/amazon-k8s-cni:v1.20.0', env: [{name: WARM_IP_TARGET, value: '1'}]}]}}}}
  - {apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {replicas: 39, selector: {matchLabels: {app: web}},
      template: {metadata: {labels: {app: web}}, spec: {containers: [{name: c, image: x, resources: {requests: {cpu: 10m, memory: 64Mi}}}]}}}}
controller: {env: {AWS_FEATURE_GATES: NodeClassCEL=true}}
timeline:
  - wait: {for: 10m}
expect: {running: {min: 18, max: 26}, peakStuck: 0, launches: 1, noEvents: [{reason: ForecastCorrected}]}

version: 1
description: The API server keeps a class's expression and further kubelet settings. Each node then takes three pods.
manifests:
  - {apiVersion: karpenter.sh/v1, kind: NodePool, metadata: {name: default}, spec: {template: {spec: {
      nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default},
      requirements: [{key: node.kubernetes.io/instance-type, operator: In, values: [m5.large]}]}}}}
  - {apiVersion: karpenter.k8s.aws/v1, kind: EC2NodeClass, metadata: {name: default}, spec: {instanceProfile: bench-node, amiSelectorTerms: [{alias: al2023@latest}],
      subnetSelectorTerms: [{tags: {karpenter.sh/discovery: bench}}], securityGroupSelectorTerms: [{tags: {karpenter.sh/discovery: bench}}],
      kubelet: {maxPods: vcpus + 1, kubeReserved: {memory: memory_mib / 8}, serializeImagePulls: false}}}
  - {apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {replicas: 6, selector: {matchLabels: {app: web}},
      template: {metadata: {labels: {app: web}}, spec: {containers: [{name: c, image: x, resources: {requests: {cpu: 10m}}}]}}}}
nodes: {bootTime: 1s}
controller: {env: {AWS_FEATURE_GATES: NodeClassCEL=true}}
timeline:
  - expect: {within: 6m, running: 6}
expect: {within: 6m, nodes: 2, launches: 2, noLeaks: true}

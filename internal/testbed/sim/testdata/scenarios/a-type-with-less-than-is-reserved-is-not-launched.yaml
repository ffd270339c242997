version: 1
description: >
  An expression reserves more storage than an m5.4xlarge has, so its kubelet would not start. The pods request no
  storage. They get the smaller type, and are told why once the pool allows only the larger.
manifests:
  - {apiVersion: karpenter.sh/v1, kind: NodePool, metadata: {name: default}, spec: {template: {spec: {
      nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default},
      requirements: [{key: node.kubernetes.io/instance-type, operator: In, values: [m5.xlarge, m5.4xlarge]}]}}}}
  - apiVersion: karpenter.k8s.aws/v1
    kind: EC2NodeClass
    metadata: {name: default}
    spec:
      instanceProfile: bench-node
      amiSelectorTerms: [{alias: al2023@latest}]
      subnetSelectorTerms: [{tags: {karpenter.sh/discovery: bench}}]
      securityGroupSelectorTerms: [{tags: {karpenter.sh/discovery: bench}}]
      kubelet: {kubeReserved: {ephemeral-storage: vcpus * 2}}
  - {apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {replicas: 7, selector: {matchLabels: {app: web}},
      template: {metadata: {labels: {app: web}}, spec: {containers: [{name: c, image: x, resources: {requests: {cpu: 2}}}]}}}}
controller: {env: {AWS_FEATURE_GATES: NodeClassCEL=true}}
timeline:
  - expect: {within: 3m, running: 7, launches: 7, instanceTypes: [m5.xlarge]}
  - patch: {kind: NodePool, name: default, merge: {spec: {template: {spec: {requirements: [{key: node.kubernetes.io/instance-type, operator: In, values: [m5.4xlarge]}]}}}}}
  - {after: 1m, scale: {name: web, replicas: 8}}
  - wait: {for: 5m}
expect: {running: 7, launches: 7, events: [{kind: Pod, text: "reserves more ephemeral-storage than m5.4xlarge has"}]}

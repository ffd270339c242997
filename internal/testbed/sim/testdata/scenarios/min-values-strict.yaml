# The limit leaves only two of the three types that minValues asks for. Under Strict nothing is launched, and the pod is told why.
version: 1
manifests:
  - {apiVersion: karpenter.sh/v1, kind: NodePool, metadata: {name: default}, spec: {template: {spec: {nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}, requirements: [{key: node.kubernetes.io/instance-type, operator: In, values: [c5.large, c5.xlarge, c5.2xlarge], minValues: 3}, {key: karpenter.sh/capacity-type, operator: In, values: [spot]}]}}, disruption: {consolidateAfter: 30s}, limits: {cpu: '4'}}}
  - {apiVersion: karpenter.k8s.aws/v1, kind: EC2NodeClass, metadata: {name: default}, spec: {instanceProfile: bench-node, amiSelectorTerms: [{alias: al2023@latest}], subnetSelectorTerms: [{tags: {karpenter.sh/discovery: bench}}], securityGroupSelectorTerms: [{tags: {karpenter.sh/discovery: bench}}]}}
  - {apiVersion: apps/v1, kind: Deployment, metadata: {name: w, namespace: default}, spec: {replicas: 1, selector: {matchLabels: {app: w}}, template: {metadata: {labels: {app: w}}, spec: {containers: [{name: c, image: x, resources: {requests: {cpu: 500m, memory: 1Gi}}}]}}}}
timeline:
  - {wait: {for: 5m}}
expect: {launches: 0, events: [{kind: Pod, text: "c5.2xlarge would exceed the pool's limit on cpu"}]}

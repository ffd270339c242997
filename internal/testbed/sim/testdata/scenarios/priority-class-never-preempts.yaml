# A pod whose PriorityClass says preemptionPolicy: Never preempts nothing, and waits for a new node.
version: 1
manifests:
  - {apiVersion: karpenter.sh/v1, kind: NodePool, metadata: {name: default}, spec: {template: {spec: {nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}, requirements: [{key: node.kubernetes.io/instance-type, operator: In, values: [c6a.large]}, {key: karpenter.sh/capacity-type, operator: In, values: [on-demand]}]}}, disruption: {consolidateAfter: 30s}}}
  - {apiVersion: karpenter.k8s.aws/v1, kind: EC2NodeClass, metadata: {name: default}, spec: {instanceProfile: bench-node, amiSelectorTerms: [{alias: al2023@latest}], subnetSelectorTerms: [{tags: {karpenter.sh/discovery: bench}}], securityGroupSelectorTerms: [{tags: {karpenter.sh/discovery: bench}}]}}
  - {apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: hi}, value: 1000, preemptionPolicy: Never}
  - {apiVersion: apps/v1, kind: Deployment, metadata: {name: low, namespace: default}, spec: {replicas: 1, selector: {matchLabels: {app: low}}, template: {metadata: {labels: {app: low}}, spec: {containers: [{name: c, image: x, resources: {requests: {cpu: 1500m, memory: 1Gi}}}]}}}}
  - {apiVersion: apps/v1, kind: Deployment, metadata: {name: hi, namespace: default}, spec: {replicas: 0, selector: {matchLabels: {app: hi}}, template: {metadata: {labels: {app: hi}}, spec: {containers: [{name: c, image: x, resources: {requests: {cpu: 1500m, memory: 1Gi}}}], priorityClassName: hi}}}}
timeline:
  - {wait: {until: running}}
  - {measure: true}
  - {scale: {name: hi, replicas: 1}}
  - {wait: {for: 30m}}
expect: {running: 2, lostPods: 0}

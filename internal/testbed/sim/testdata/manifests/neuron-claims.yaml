apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: neuron}
spec:
  template:
    spec:
      nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}
      expireAfter: Never
      taints: [{key: aws.amazon.com/neuron, effect: NoSchedule}]
      requirements:
        - {key: kubernetes.io/arch, operator: In, values: [amd64]}
        - {key: karpenter.sh/capacity-type, operator: In, values: [on-demand]}
        - {key: karpenter.k8s.aws/instance-category, operator: In, values: [inf, trn]}
  disruption:
    consolidationPolicy: WhenEmptyOrUnderutilized
    consolidateAfter: 30s
    budgets: [{nodes: 50%}]
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata: {name: connected}
spec:
  spec:
    devices:
      requests:
        - {name: neurons, exactly: {deviceClassName: neuron.aws.com, count: 4}}
      constraints:
        - {matchAttribute: resource.aws.com/devicegroup4_id}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: connected}
spec:
  replicas: 0
  selector: {matchLabels: {app: connected}}
  template:
    metadata: {labels: {app: connected}}
    spec:
      tolerations: [{key: aws.amazon.com/neuron, operator: Exists}]
      resourceClaims: [{name: devices, resourceClaimTemplateName: connected}]
      containers:
        - {name: app, image: example.com/connected:1, resources: {requests: {cpu: "1", memory: 4Gi}, claims: [{name: devices}]}}

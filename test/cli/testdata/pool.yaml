apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: default}
spec:
  limits: {cpu: 100}
  disruption:
    consolidateAfter: 1m
    budgets: [{nodes: 20%, reasons: [Underutilized], schedule: "30 18 * * 6,0", duration: 7h}]
  template:
    spec:
      nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}
      requirements: [{key: karpenter.sh/capacity-type, operator: In, values: [on-demand]}]

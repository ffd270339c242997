# User data in a format that Dovetail does not know.
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: general}
spec:
  template:
    metadata:
      labels: {team: "010", example.com/on: "true"}
    spec:
      nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: nodes}
      requirements: []
      taints: [{key: team, value: "no", effect: NoSchedule}]
---
apiVersion: karpenter.k8s.aws/v1
kind: EC2NodeClass
metadata: {name: nodes}
spec:
  role: node
  subnetSelectorTerms: [{tags: {use: nodes}}]
  securityGroupSelectorTerms: [{tags: {use: nodes}}]
  amiFamily: Custom
  amiSelectorTerms: [{id: ami-0own}]
  userData: "{\"ignition\": {\"version\": \"3.4.0\"}}\r\n  "

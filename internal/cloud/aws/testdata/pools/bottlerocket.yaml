# Own settings, some in the table that is generated.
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
  amiSelectorTerms: [{alias: bottlerocket@latest}]
  instanceStorePolicy: RAID0
  userData: |
    [settings.kubernetes]
    cluster-name = "overruled"
    [settings.kernel.sysctl]
    "vm.max_map_count" = "262144"
    [[settings.container-registry.mirrors]]
    registry = "*"
    endpoint = ["https://mirror.example"]

#> launch: {default/web: 1}
#> warns: [lacks the Node of NodeClaim one]
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: default}
spec:
  template:
    spec:
      nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}
      requirements: [{key: node.kubernetes.io/instance-type, operator: In, values: [m5.large]}]
---
apiVersion: karpenter.sh/v1
kind: NodeClaim
metadata: {name: one, creationTimestamp: "2026-01-05T08:00:00Z", labels: {karpenter.sh/nodepool: default}}
spec:
  nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}
  requirements: []
  expireAfter: 1h
status:
  providerID: "aws:///us-east-1a/i-one"
  conditions:
    - {type: Registered, status: "True", reason: Registered, lastTransitionTime: "2026-01-05T08:01:00Z"}
    - {type: Initialized, status: "True", reason: Initialized, lastTransitionTime: "2026-01-05T08:01:00Z"}
---
apiVersion: v1
kind: Pod
metadata:
  name: web-0
  labels: {app: web}
  ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: web, uid: web, controller: true}]
spec: {nodeName: one, containers: [{name: app, resources: {requests: {cpu: 1}}}]}

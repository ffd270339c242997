apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: default}
spec:
  template:
    spec:
      nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}
      requirements: [{key: node.kubernetes.io/instance-type, operator: In, values: [m6a.large]}]
---
apiVersion: karpenter.sh/v1
kind: NodeClaim
metadata:
  name: default-one
  uid: uid-claim
  creationTimestamp: "2026-01-05T08:00:00Z"
  labels:
    kubernetes.io/arch: amd64
    node.kubernetes.io/instance-type: m5.large
    topology.kubernetes.io/zone: us-east-1a
    karpenter.sh/capacity-type: on-demand
    karpenter.sh/nodepool: default
spec:
  expireAfter: Never
  nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}
status:
  providerID: aws:///us-east-1a/i-one
  capacity: {cpu: 2, memory: 8Gi, pods: "29"}
  conditions:
    - {type: Launched, status: "True", lastTransitionTime: "2026-01-05T08:00:00Z"}
    - {type: Registered, status: "True", lastTransitionTime: "2026-01-05T08:01:00Z"}
    - {type: Initialized, status: "True", lastTransitionTime: "2026-01-05T08:01:00Z"}
    - {type: Drifted, status: "True", reason: RequirementsDrifted, lastTransitionTime: "2026-01-05T09:00:00Z"}
---
apiVersion: v1
kind: Node
metadata:
  name: one
  labels:
    node.kubernetes.io/instance-type: m5.large
    topology.kubernetes.io/zone: us-east-1a
    karpenter.sh/capacity-type: on-demand
    karpenter.sh/nodepool: default
spec: {providerID: "aws:///us-east-1a/i-one"}
status:
  allocatable: {cpu: 1930m, memory: 7Gi, pods: "29"}
  conditions: [{type: Ready, status: "True", lastTransitionTime: "2026-01-05T08:01:00Z"}]
---
apiVersion: v1
kind: Pod
metadata:
  name: db-0
  ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: db, controller: true}]
spec: {nodeName: one, containers: [{name: app, resources: {requests: {cpu: 1}}}]}

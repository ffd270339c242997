#> remove: {light: Underutilized}
#> cost: 0.192
#> says: [Savings are at list price]
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: default}
spec:
  disruption: {consolidateAfter: 0s, budgets: [{nodes: 100%}]}
  template:
    spec:
      nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}
      requirements:
        - {key: karpenter.sh/capacity-type, operator: In, values: [on-demand]}
        - {key: node.kubernetes.io/instance-type, operator: In, values: [m5.large, m5.xlarge]}
---
apiVersion: v1
kind: List
metadata: {resourceVersion: ""}
items:
- apiVersion: v1
  kind: Node
  metadata:
    name: busy
    uid: uid-busy
    creationTimestamp: "2026-01-05T08:00:00Z"
    labels:
      kubernetes.io/hostname: busy
      kubernetes.io/arch: amd64
      kubernetes.io/os: linux
      node.kubernetes.io/instance-type: m5.xlarge
      topology.kubernetes.io/zone: us-east-1a
      karpenter.sh/capacity-type: on-demand
      karpenter.sh/nodepool: default
  spec: {providerID: "aws:///us-east-1a/i-busy"}
  status:
    allocatable: {cpu: 3920m, memory: 14Gi, pods: "58"}
    conditions: [{type: Ready, status: "True", lastTransitionTime: "2026-01-05T08:01:00Z"}]
    aFieldOfALaterRelease: true
- apiVersion: v1
  kind: Node
  metadata:
    name: light
    uid: uid-light
    creationTimestamp: "2026-01-05T08:00:00Z"
    labels:
      kubernetes.io/hostname: light
      kubernetes.io/arch: amd64
      kubernetes.io/os: linux
      node.kubernetes.io/instance-type: m5.xlarge
      topology.kubernetes.io/zone: us-east-1a
      karpenter.sh/capacity-type: on-demand
      karpenter.sh/nodepool: default
  spec: {providerID: "aws:///us-east-1a/i-light"}
  status:
    allocatable: {cpu: 3920m, memory: 14Gi, pods: "58"}
    conditions: [{type: Ready, status: "True", lastTransitionTime: "2026-01-05T08:01:00Z"}]
    aFieldOfALaterRelease: true
- apiVersion: v1
  kind: Pod
  metadata:
    name: web-6b7f-a
    namespace: default
    uid: uid-web-6b7f-a
    labels: {app: web, pod-template-hash: 6b7f}
    ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web-6b7f, uid: uid-web-6b7f, controller: true}]
  spec: {nodeName: "busy", containers: [{name: app, resources: {requests: {cpu: 1}}}]}
  status: {phase: Running}
- apiVersion: v1
  kind: Pod
  metadata:
    name: web-6b7f-b
    namespace: default
    uid: uid-web-6b7f-b
    labels: {app: web, pod-template-hash: 6b7f}
    ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web-6b7f, uid: uid-web-6b7f, controller: true}]
  spec: {nodeName: "busy", containers: [{name: app, resources: {requests: {cpu: 1}}}]}
  status: {phase: Running}
- apiVersion: v1
  kind: Pod
  metadata:
    name: web-6b7f-c
    namespace: default
    uid: uid-web-6b7f-c
    labels: {app: web, pod-template-hash: 6b7f}
    ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web-6b7f, uid: uid-web-6b7f, controller: true}]
  spec: {nodeName: "light", containers: [{name: app, resources: {requests: {cpu: 1}}}]}
  status: {phase: Running}

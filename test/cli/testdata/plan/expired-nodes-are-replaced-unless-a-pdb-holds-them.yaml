#> remove: {one: Expired}
#> launch: {default/web: 1}
#> says: [PDB default/db allows no eviction]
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
kind: Node
metadata:
  name: one
  labels: {node.kubernetes.io/instance-type: m5.large, topology.kubernetes.io/zone: us-east-1a, karpenter.sh/capacity-type: on-demand}
spec: {providerID: "aws:///us-east-1a/i-one"}
status: {allocatable: {cpu: 1930m, memory: 7Gi, pods: "29"}}
---
apiVersion: v1
kind: Pod
metadata:
  name: web-0
  labels: {app: web}
  ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: web, uid: web, controller: true}]
spec: {nodeName: one, containers: [{name: app, resources: {requests: {cpu: 1}}}]}
---
apiVersion: karpenter.sh/v1
kind: NodeClaim
metadata: {name: two, creationTimestamp: "2026-01-05T08:00:00Z", labels: {karpenter.sh/nodepool: default}}
spec:
  nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}
  requirements: []
  expireAfter: 1h
status:
  providerID: "aws:///us-east-1a/i-two"
  conditions:
    - {type: Registered, status: "True", reason: Registered, lastTransitionTime: "2026-01-05T08:01:00Z"}
    - {type: Initialized, status: "True", reason: Initialized, lastTransitionTime: "2026-01-05T08:01:00Z"}
---
apiVersion: v1
kind: Node
metadata:
  name: two
  labels: {node.kubernetes.io/instance-type: m5.large, topology.kubernetes.io/zone: us-east-1a, karpenter.sh/capacity-type: on-demand}
spec: {providerID: "aws:///us-east-1a/i-two"}
status: {allocatable: {cpu: 1930m, memory: 7Gi, pods: "29"}}
---
apiVersion: v1
kind: Pod
metadata:
  name: db-0
  labels: {app: db}
  ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: db, uid: db, controller: true}]
spec: {nodeName: two, containers: [{name: app, resources: {requests: {cpu: 1}}}]}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: db}
spec: {minAvailable: 1, selector: {matchLabels: {app: db}}}

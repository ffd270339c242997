# Three nodes that are each under half used, with a StatefulSet, a Deployment, a Job and a bare pod.
apiVersion: v1
kind: List
items:
  - apiVersion: v1
    kind: Node
    metadata:
      name: node-0
      labels: {karpenter.sh/nodepool: default, karpenter.sh/capacity-type: on-demand, karpenter.sh/initialized: "true", karpenter.sh/registered: "true",
        node.kubernetes.io/instance-type: m5.xlarge, topology.kubernetes.io/zone: us-east-1a, kubernetes.io/arch: amd64, kubernetes.io/os: linux,
        karpenter.k8s.aws/instance-category: m, karpenter.k8s.aws/instance-generation: "5"}
    status: {capacity: {cpu: 4, memory: 15500Mi, pods: 58}, allocatable: {cpu: 3920m, memory: 14500Mi, pods: 58}}
  - apiVersion: v1
    kind: Node
    metadata:
      name: node-1
      labels: {karpenter.sh/nodepool: default, karpenter.sh/capacity-type: on-demand, karpenter.sh/initialized: "true", karpenter.sh/registered: "true",
        node.kubernetes.io/instance-type: m5.xlarge, topology.kubernetes.io/zone: us-east-1a, kubernetes.io/arch: amd64, kubernetes.io/os: linux,
        karpenter.k8s.aws/instance-category: m, karpenter.k8s.aws/instance-generation: "5"}
    status: {capacity: {cpu: 4, memory: 15500Mi, pods: 58}, allocatable: {cpu: 3920m, memory: 14500Mi, pods: 58}}
  - apiVersion: v1
    kind: Node
    metadata:
      name: node-2
      labels: {karpenter.sh/nodepool: default, karpenter.sh/capacity-type: on-demand, karpenter.sh/initialized: "true", karpenter.sh/registered: "true",
        node.kubernetes.io/instance-type: m5.xlarge, topology.kubernetes.io/zone: us-east-1b, kubernetes.io/arch: amd64, kubernetes.io/os: linux,
        karpenter.k8s.aws/instance-category: m, karpenter.k8s.aws/instance-generation: "5"}
    status: {capacity: {cpu: 4, memory: 15500Mi, pods: 58}, allocatable: {cpu: 3920m, memory: 14500Mi, pods: 58}}
  - apiVersion: v1
    kind: Pod
    metadata: {name: db-0, labels: {app: db}, ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: db, uid: db, controller: true}]}
    spec: {nodeName: node-0, containers: [{name: app, resources: {requests: {cpu: 500m, memory: 1Gi}}}]}
  - apiVersion: v1
    kind: Pod
    metadata: {name: db-1, labels: {app: db}, ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: db, uid: db, controller: true}]}
    spec: {nodeName: node-1, containers: [{name: app, resources: {requests: {cpu: 500m, memory: 1Gi}}}]}
  - apiVersion: v1
    kind: Pod
    metadata: {name: web-5d8f-0, labels: {app: web, pod-template-hash: 5d8f}, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web-5d8f, uid: web-5d8f, controller: true}]}
    spec: {nodeName: node-0, containers: [{name: app, resources: {requests: {cpu: 500m, memory: 1Gi}}}]}
  - apiVersion: v1
    kind: Pod
    metadata: {name: web-5d8f-1, labels: {app: web, pod-template-hash: 5d8f}, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web-5d8f, uid: web-5d8f, controller: true}]}
    spec: {nodeName: node-1, containers: [{name: app, resources: {requests: {cpu: 500m, memory: 1Gi}}}]}
  - apiVersion: v1
    kind: Pod
    metadata: {name: web-5d8f-2, labels: {app: web, pod-template-hash: 5d8f}, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web-5d8f, uid: web-5d8f, controller: true}]}
    spec: {nodeName: node-2, containers: [{name: app, resources: {requests: {cpu: 500m, memory: 1Gi}}}]}
  - apiVersion: v1
    kind: Pod
    metadata: {name: report-0, labels: {app: report}, ownerReferences: [{apiVersion: apps/v1, kind: Job, name: report, uid: report, controller: true}]}
    spec: {nodeName: node-1, containers: [{name: app, resources: {requests: {cpu: 500m, memory: 1Gi}}}]}
  - apiVersion: v1
    kind: Pod
    metadata: {name: console, labels: {app: console}, annotations: {karpenter.sh/do-not-disrupt: "true"}}
    spec: {nodeName: node-2, containers: [{name: app, resources: {requests: {cpu: 500m, memory: 1Gi}}}]}

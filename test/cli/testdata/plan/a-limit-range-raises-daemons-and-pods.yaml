#> launch: {default/big: 1, team/bare: 1}
#> types: [m5.8xlarge]
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: default}
spec:
  template:
    spec:
      nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}
      requirements:
        - {key: karpenter.sh/capacity-type, operator: In, values: [on-demand]}
        - {key: node.kubernetes.io/instance-type, operator: In, values: [m5.4xlarge, m5.8xlarge]}
---
apiVersion: v1
kind: LimitRange
metadata: {name: defaults, namespace: team}
spec: {limits: [{type: Container, defaultRequest: {cpu: 1}}]}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: agent, namespace: team}
spec:
  template:
    metadata: {labels: {app: agent}}
    spec:
      containers: [{name: agent}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: big}
spec:
  replicas: 1
  template:
    metadata: {labels: {app: big}}
    spec:
      containers: [{name: app, resources: {requests: {cpu: 15}}}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: bare, namespace: team}
spec:
  replicas: 1
  template:
    metadata: {labels: {app: bare}}
    spec:
      containers: [{name: app}]

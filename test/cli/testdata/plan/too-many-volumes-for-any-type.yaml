#> pending: {default/store: 1 Insufficient}
#> says: [28 EBS volumes]
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: default}
spec:
  template:
    spec:
      nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}
      requirements:
        - {key: karpenter.sh/capacity-type, operator: In, values: [on-demand]}
        - {key: node.kubernetes.io/instance-type, operator: In, values: [m5.large, c5.xlarge]}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: store}
spec:
  replicas: 1
  volumeClaimTemplates:
    - {metadata: {name: v0}}
    - {metadata: {name: v1}}
    - {metadata: {name: v2}}
    - {metadata: {name: v3}}
    - {metadata: {name: v4}}
    - {metadata: {name: v5}}
    - {metadata: {name: v6}}
    - {metadata: {name: v7}}
    - {metadata: {name: v8}}
    - {metadata: {name: v9}}
    - {metadata: {name: v10}}
    - {metadata: {name: v11}}
    - {metadata: {name: v12}}
    - {metadata: {name: v13}}
    - {metadata: {name: v14}}
    - {metadata: {name: v15}}
    - {metadata: {name: v16}}
    - {metadata: {name: v17}}
    - {metadata: {name: v18}}
    - {metadata: {name: v19}}
    - {metadata: {name: v20}}
    - {metadata: {name: v21}}
    - {metadata: {name: v22}}
    - {metadata: {name: v23}}
    - {metadata: {name: v24}}
    - {metadata: {name: v25}}
    - {metadata: {name: v26}}
    - {metadata: {name: v27}}
  template:
    metadata: {labels: {app: store}}
    spec:
      containers: [{name: app, resources: {requests: {cpu: 100m}}}]

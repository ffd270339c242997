apiVersion: apps/v1
kind: Deployment
metadata: {name: ballast}
spec:
  replicas: 0
  selector: {matchLabels: {app: ballast}}
  template:
    metadata: {labels: {app: ballast}}
    spec:
      containers: [{name: app, image: example.com/app:1, resources: {requests: {cpu: "3"}}}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 0
  selector: {matchLabels: {app: web}}
  template:
    metadata:
      labels: {app: web}
      annotations: {karpenter.sh/do-not-disrupt: "true", example.com/token: hush-annotation}
    spec:
      containers:
        - name: app
          image: example.com/hush-image:1
          args: [--password=hush-argument]
          env: [{name: PASSWORD, value: hush-variable}]
          resources: {requests: {cpu: 100m}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: giant}
spec:
  replicas: 0
  selector: {matchLabels: {app: giant}}
  template:
    metadata: {labels: {app: giant}}
    spec:
      containers: [{name: app, image: example.com/app:1, resources: {requests: {cpu: "64"}}}]
---
# The commands take their settings from the installed autoscaler.
apiVersion: apps/v1
kind: Deployment
metadata: {name: autoscaler, namespace: kube-system, labels: {app.kubernetes.io/name: dovetail}}
spec:
  replicas: 0
  selector: {matchLabels: {app: autoscaler}}
  template:
    metadata: {labels: {app: autoscaler}}
    spec:
      serviceAccountName: dovetail
      containers:
        - name: controller
          image: example.com/dovetail:1
          env: [{name: CLUSTER_NAME, value: bench}, {name: INTERRUPTION_QUEUE, value: bench}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: reader}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: dovetail-read-only}
subjects: [{kind: ServiceAccount, namespace: default, name: reader}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: reader, namespace: kube-system}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: dovetail-read-only}
subjects: [{kind: ServiceAccount, namespace: default, name: reader}]

#> launch: {default/web: 3, default/one: 1, shop/db: 2, default/set: 2, default/legacy: 2, default/import: 3, default/nightly: 2, default/solo: 1, default/scaled: 4}
#> says: [there is no NodePool, "no pods are asked for by Deployment default/off"]
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 3
  template:
    metadata: {labels: {app: web}}
    spec:
      containers: [{name: app, resources: {requests: {cpu: 100m}}}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: one}
spec:
  template:
    metadata: {labels: {app: one}}
    spec:
      containers: [{name: app, resources: {requests: {cpu: 100m}}}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: "off"}
spec:
  replicas: 0
  template:
    metadata: {labels: {app: "off"}}
    spec:
      containers: [{name: app, resources: {requests: {cpu: 100m}}}]
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db, namespace: shop}
spec:
  replicas: 2
  template:
    metadata: {labels: {app: db}}
    spec:
      containers: [{name: app, resources: {requests: {cpu: 100m}}}]
---
apiVersion: apps/v1
kind: ReplicaSet
metadata: {name: set}
spec:
  replicas: 2
  template:
    metadata: {labels: {app: set}}
    spec:
      containers: [{name: app, resources: {requests: {cpu: 100m}}}]
---
apiVersion: v1
kind: ReplicationController
metadata: {name: legacy}
spec:
  replicas: 2
  template:
    metadata: {labels: {app: legacy}}
    spec:
      containers: [{name: app, resources: {requests: {cpu: 100m}}}]
---
apiVersion: batch/v1
kind: Job
metadata: {name: import}
spec:
  parallelism: 5
  completions: 3
  template:
    metadata: {labels: {app: import}}
    spec:
      containers: [{name: app, resources: {requests: {cpu: 100m}}}]
---
apiVersion: batch/v1
kind: Job
metadata: {name: paused}
spec:
  parallelism: 5
  suspend: true
  template:
    metadata: {labels: {app: paused}}
    spec:
      containers: [{name: app, resources: {requests: {cpu: 100m}}}]
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: agent}
spec:
  template:
    metadata: {labels: {app: agent}}
    spec:
      containers: [{name: app, resources: {requests: {cpu: 100m}}}]
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: nightly}
spec:
  schedule: "@daily"
  jobTemplate: {spec: {parallelism: 2, template: {spec: {containers: [{name: app, resources: {requests: {cpu: 100m}}}]}}}}
---
apiVersion: v1
kind: Pod
metadata: {name: solo}
spec: {containers: [{name: app, resources: {requests: {cpu: 100m}}}]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: scaled}
spec:
  template:
    metadata: {labels: {app: scaled}}
    spec:
      containers: [{name: app, resources: {requests: {cpu: 100m}}}]
---
apiVersion: autoscaling/v1
kind: HorizontalPodAutoscaler
metadata: {name: scaled}
spec: {scaleTargetRef: {kind: Deployment, name: scaled}, minReplicas: 4, maxReplicas: 9, targetCPUUtilizationPercentage: 80}

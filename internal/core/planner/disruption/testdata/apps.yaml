# Workloads with no replicas, for scenarios to scale. Each pod of holder needs a node of its own.
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: holder}
spec:
  replicas: 0
  selector: {matchLabels: {app: holder}}
  template:
    metadata: {labels: {app: holder}}
    spec:
      containers: [{name: app, ports: [{containerPort: 80, hostPort: 80}], resources: {requests: {cpu: 10m, memory: 16Mi}}}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: small}
spec:
  replicas: 0
  selector: {matchLabels: {app: small}}
  template:
    metadata: {labels: {app: small}}
    spec:
      containers: [{name: app, resources: {requests: {cpu: 170m, memory: 256Mi}}}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: brief}
spec:
  replicas: 0
  selector: {matchLabels: {app: brief}}
  template:
    metadata: {labels: {app: brief}}
    spec:
      containers: [{name: app, resources: {requests: {cpu: 200m, memory: 256Mi}}}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: core}
spec:
  replicas: 0
  selector: {matchLabels: {app: core}}
  template:
    metadata: {labels: {app: core}}
    spec:
      containers: [{name: app, resources: {requests: {cpu: 900m, memory: 1Gi}}}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: filler}
spec:
  replicas: 0
  selector: {matchLabels: {app: filler}}
  template:
    metadata: {labels: {app: filler}}
    spec:
      containers: [{name: app, resources: {requests: {cpu: 900m, memory: 1Gi}}}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: medium}
spec:
  replicas: 0
  selector: {matchLabels: {app: medium}}
  template:
    metadata: {labels: {app: medium}}
    spec:
      containers: [{name: app, resources: {requests: {cpu: 450m, memory: 1700Mi}}}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: protected}
spec:
  replicas: 0
  selector: {matchLabels: {app: protected}}
  template:
    metadata: {labels: {app: protected}, annotations: {karpenter.sh/do-not-disrupt: "true"}}
    spec:
      containers: [{name: app, resources: {requests: {cpu: 900m, memory: 1Gi}}}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: slow}
spec:
  replicas: 0
  selector: {matchLabels: {app: slow}}
  template:
    metadata: {labels: {app: slow}}
    spec:
      terminationGracePeriodSeconds: 600
      containers: [{name: app, resources: {requests: {cpu: 900m, memory: 1Gi}}}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: zonal}
spec:
  replicas: 0
  selector: {matchLabels: {app: zonal}}
  template:
    metadata: {labels: {app: zonal}}
    spec:
      topologySpreadConstraints:
        - {maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: zonal}}}
      containers: [{name: app, resources: {requests: {cpu: 2400m, memory: 4Gi}}}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: shy}
spec:
  replicas: 0
  selector: {matchLabels: {app: shy}}
  template:
    metadata: {labels: {app: shy}}
    spec:
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - {weight: 100, podAffinityTerm: {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: shy}}}}
      containers: [{name: app, resources: {requests: {cpu: 170m, memory: 256Mi}}}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: soft}
spec:
  replicas: 0
  selector: {matchLabels: {app: soft}}
  template:
    metadata: {labels: {app: soft}}
    spec:
      topologySpreadConstraints:
        - {maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: ScheduleAnyway, labelSelector: {matchLabels: {app: soft}}}
      containers: [{name: app, resources: {requests: {cpu: 170m, memory: 256Mi}}}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: choosy}
spec:
  replicas: 0
  selector: {matchLabels: {app: choosy}}
  template:
    metadata: {labels: {app: choosy}}
    spec:
      affinity:
        nodeAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - {weight: 100, preference: {matchExpressions: [{key: karpenter.k8s.aws/instance-category, operator: In, values: [r]}]}}
      containers: [{name: app, resources: {requests: {cpu: 170m, memory: 256Mi}}}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: half}
spec:
  replicas: 0
  selector: {matchLabels: {app: half}}
  template:
    metadata: {labels: {app: half}}
    spec:
      containers: [{name: app, resources: {requests: {cpu: 1500m, memory: 1Gi}}}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: large}
spec:
  replicas: 0
  selector: {matchLabels: {app: large}}
  template:
    metadata: {labels: {app: large}}
    spec:
      containers: [{name: app, resources: {requests: {cpu: "3", memory: 25Gi}}}]

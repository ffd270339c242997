# Workloads with no replicas that ask, each in its own way, to be kept apart.
apiVersion: apps/v1
kind: Deployment
metadata: {name: shy}
spec:
  replicas: 0
  selector: &shy {matchLabels: {app: shy}}
  template:
    metadata: {labels: {app: shy}}
    spec:
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - {weight: 100, podAffinityTerm: {topologyKey: kubernetes.io/hostname, labelSelector: *shy}}
      containers: [{name: app, resources: {requests: {cpu: 250m, memory: 256Mi}}}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: over-nodes}
spec:
  replicas: 0
  selector: &nodes {matchLabels: {app: over-nodes}}
  template:
    metadata: {labels: {app: over-nodes}}
    spec:
      topologySpreadConstraints:
        - {maxSkew: 1, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: DoNotSchedule, labelSelector: *nodes}
      containers: [{name: app, resources: {requests: {cpu: 250m, memory: 256Mi}}}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: over-both}
spec:
  replicas: 0
  selector: &both {matchLabels: {app: over-both}}
  template:
    metadata: {labels: {app: over-both}}
    spec:
      topologySpreadConstraints:
        - {maxSkew: 1, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: DoNotSchedule, labelSelector: *both}
        - {maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: *both}
      containers: [{name: app, resources: {requests: {cpu: "1", memory: 1Gi}}}]

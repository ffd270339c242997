# A pod as a cluster holds it: with a proxy beside it, and all that admission and the kubelet add.
apiVersion: v1
kind: Pod
metadata:
  generateName: app-7d9c5b6f48-
  creationTimestamp: "2026-03-04T10:00:00Z"
  labels: {app.kubernetes.io/managed-by: Helm, app.kubernetes.io/version: 1.24.3, pod-template-hash: 7d9c5b6f48, team: checkout}
  annotations:
    checksum/config: 5d41402abc4b2a76b9719d911017c5925d41402abc4b2a76b9719d911017c592
    prometheus.io/scrape: "true"
  managedFields:
    - {manager: kube-controller-manager, operation: Update, apiVersion: v1, fieldsType: FieldsV1, fieldsV1: {"f:spec": {"f:containers": {}}}}
spec:
  dnsPolicy: ClusterFirst
  enableServiceLinks: true
  preemptionPolicy: PreemptLowerPriority
  priority: 0
  restartPolicy: Always
  schedulerName: default-scheduler
  serviceAccount: checkout
  serviceAccountName: checkout
  securityContext: {runAsNonRoot: true, fsGroup: 1000}
  terminationGracePeriodSeconds: 30
  nodeSelector: {kubernetes.io/os: linux}
  tolerations:
    - {key: node.kubernetes.io/not-ready, operator: Exists, effect: NoExecute, tolerationSeconds: 300}
    - {key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 300}
  containers:
    - name: app
      image: example.com/team/app:1.24.3
      args: [serve, --listen=:8080]
      env: [{name: LOG_LEVEL, value: info}, {name: DATABASE_URL, value: "postgres://db.example.com/app"}]
      ports: [{name: http, containerPort: 8080, protocol: TCP}]
      readinessProbe: {httpGet: {path: /ready, port: http}, periodSeconds: 10}
      resources: {requests: {cpu: 400m, memory: 1Gi}, limits: {memory: 2Gi}}
      volumeMounts: [{name: token, mountPath: /var/run/secrets/kubernetes.io/serviceaccount, readOnly: true}]
    - name: proxy
      image: example.com/mesh/proxy:2.16.0
      resources: {requests: {cpu: 50m, memory: 64Mi}, limits: {cpu: "1", memory: 256Mi}}
  volumes:
    - name: token
      projected: {sources: [{serviceAccountToken: {path: token, expirationSeconds: 3607}}, {configMap: {name: kube-root-ca.crt}}]}
status:
  phase: Running
  hostIP: 10.0.1.7
  podIP: 10.0.1.42
  qosClass: Burstable
  startTime: "2026-03-04T10:00:00Z"
  conditions:
    - {type: PodReadyToStartContainers, status: "True", lastTransitionTime: "2026-03-04T10:00:02Z"}
    - {type: Initialized, status: "True", lastTransitionTime: "2026-03-04T10:00:00Z"}
    - {type: Ready, status: "True", lastTransitionTime: "2026-03-04T10:00:10Z"}
    - {type: ContainersReady, status: "True", lastTransitionTime: "2026-03-04T10:00:10Z"}
    - {type: PodScheduled, status: "True", lastTransitionTime: "2026-03-04T10:00:00Z"}
  containerStatuses:
    - name: app
      ready: true
      image: example.com/team/app:1.24.3
      state: {running: {startedAt: "2026-03-04T10:00:02Z"}}
      allocatedResources: {cpu: 400m, memory: 1Gi}
      resources: {requests: {cpu: 400m, memory: 1Gi}, limits: {memory: 2Gi}}
    - name: proxy
      ready: true
      image: example.com/mesh/proxy:2.16.0
      state: {running: {startedAt: "2026-03-04T10:00:02Z"}}
      allocatedResources: {cpu: 50m, memory: 64Mi}
      resources: {requests: {cpu: 50m, memory: 64Mi}, limits: {cpu: "1", memory: 256Mi}}

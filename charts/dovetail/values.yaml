# Every value of Karpenter's chart has the same name and meaning here, so its
# values file can be used, less controller.image and the names that its own release holds.

# Each setting is one of the controller's flags: see `dovetail controller --help`.
# Strings may hold Helm templates. An unknown setting stops the installation, unless it is null.
# An unknown gate only gets a warning.
settings:
  # Required.
  clusterName: ""
  # Empty: ask eks:DescribeCluster.
  clusterEndpoint: ""
  # Base64. Empty: the CA that the controller itself trusts.
  clusterCABundle: ""
  # The SQS queue's name. Empty: spot nodes are not drained ahead of an interruption.
  interruptionQueue: ""
  isolatedVPC: false
  eksControlPlane: false
  enableZonalShift: false
  disableDryRun: false
  disableClusterStateObservability: false
  # Pods with dynamic resource claims get nodes unless this is true. Either DRA gate below overrules it.
  ignoreDRARequests: null
  # Short for both DRA gates. It cannot be set together with them, or with ignoreDRARequests.
  enableDRA: false
  # With nodeRepair: delete unhealthy nodes at once, with no replacement first and outside budgets.
  legacyNodeRepair: false
  vmMemoryOverheadPercent: 0.075
  reservedENIs: 0
  batchIdleDuration: 1s
  batchMaxDuration: 10s
  amiRefreshInterval: 1m
  subnetRefreshInterval: 1m
  securityGroupRefreshInterval: 1m
  preferencePolicy: Respect
  minValuesPolicy: Strict
  # kube-scheduler's podTopologySpread.defaultConstraints, as text or as a map.
  schedulerConfig: ""
  # Dovetail's own: LeastAllocated or MostAllocated. Empty: ask eks:DescribeCluster.
  scoringStrategy: ""
  # Dovetail's own: point pods at the new node that was planned for them.
  nominatePods: true
  # Dovetail's own: let scale-downs and roll-outs empty the nodes that should go.
  steerPods: true
  # Launch no node that would take the price of all nodes above this many dollars an hour. 0 sets no cap.
  maxCostPerHour: 0
  # Dovetail's own: start a last ready pod's successor first, and spare jobs' work.
  protectWorkloads: true
  # Dovetail's own: plan beside another autoscaler, and change nothing.
  shadow: false
  featureGates:
    capacityBuffer: false
    nodeOverlay: false
    nodeRepair: false
    # No effect: steerPods does this job.
    podDeletionCostManagement: false
    reservedCapacity: true
    spotToSpotConsolidation: false
    staticCapacity: false
    terminateFirstDrift: false
    terminateFirstRepair: false
  awsFeatureGates:
    nodeClassCEL: false
    # These devices are always forecast, so the two gates only overrule ignoreDRARequests.
    draEFA: null
    draNVIDIAGPU: null
    # No effect: an unhealthy node is replaced, never rebooted.
    rebootForRepair: false

# Dovetail's own: the cluster's share of your Savings Plans and Reserved Instances, which becomes
# the ConfigMap dovetail-commitments. `dovetail doctor` prints the account's. Empty: no ConfigMap.
commitments: {}
#  savingsPlans:
#    - {type: Compute, dollarsPerHour: 12.5, discount: 28%, ends: 2028-03-01}
#  reservedInstances:
#    - {instanceType: r6i.2xlarge, count: 10, dollarsPerHour: 0.31}

logLevel: info
logOutputPaths: [stdout]
logErrorOutputPaths: [stderr]

controller:
  containerName: controller
  image:
    repository: ghcr.io/dovetail-autoscaler/dovetail
    # Empty: the chart's appVersion.
    tag: ""
    digest: ""
  # The garbage collector aims below the memory limit.
  resources: {}
  # A variable here wins over the setting of the same name.
  env: []
  envFrom: []
  # The container is always non-root and read-only, with no capabilities.
  securityContext:
    appArmorProfile: {}
    seLinuxOptions: {}
    seccompProfile: {}
  metrics:
    port: 8080
  healthProbe:
    port: 8081
  # Mounted in the controller and in every sidecar.
  extraVolumeMounts: []
  sidecarContainer: []
  sidecarVolumeMounts: []

serviceAccount:
  create: true
  # Empty: the release's full name.
  name: ""
  annotations: {}
additionalClusterRoleRules: []

# One replica leads, and the other stands by.
replicas: 2
revisionHistoryLimit: 10
strategy:
  rollingUpdate:
    maxUnavailable: 1
podDisruptionBudget:
  # Empty: the release's full name.
  name: ""
  maxUnavailable: 1

# The controller keeps off the nodes that it manages, and its replicas keep apart.
# A term or constraint with no labelSelector gets one that picks its pods.
nodeSelector:
  kubernetes.io/os: linux
affinity:
  nodeAffinity:
    requiredDuringSchedulingIgnoredDuringExecution:
      nodeSelectorTerms:
        - matchExpressions:
            - {key: karpenter.sh/nodepool, operator: DoesNotExist}
  podAntiAffinity:
    requiredDuringSchedulingIgnoredDuringExecution:
      - topologyKey: kubernetes.io/hostname
topologySpreadConstraints:
  - {topologyKey: topology.kubernetes.io/zone, maxSkew: 1, whenUnsatisfiable: DoNotSchedule}
tolerations:
  - {key: CriticalAddonsOnly, operator: Exists}
priorityClassName: system-cluster-critical
schedulerName: default-scheduler

# Use Default if the cluster's DNS runs on nodes that Dovetail launches.
dnsPolicy: ClusterFirst
dnsConfig: {}
hostNetwork: false
podSecurityContext:
  fsGroup: 65532
  seccompProfile:
    type: RuntimeDefault
terminationGracePeriodSeconds: null
imagePullPolicy: IfNotPresent
imagePullSecrets: []
initContainers: []
extraVolumes: []
podLabels: {}
podAnnotations: {}

service:
  annotations: {}

# The next two need the Prometheus Operator's CRDs.
serviceMonitor:
  enabled: false
  additionalLabels: {}
  relabelings: []
  metricRelabelings: []
  # More fields of the endpoint, such as interval.
  endpointConfig: {}
  sampleLimit: null
prometheusRule:
  enabled: false
  additionalLabels: {}
# A ConfigMap for Grafana's sidecar to find by these labels.
grafanaDashboard:
  enabled: false
  labels:
    grafana_dashboard: "1"

nameOverride: ""
fullnameOverride: ""
# Set on every object.
additionalLabels: {}
additionalAnnotations: {}

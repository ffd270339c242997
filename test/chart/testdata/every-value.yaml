# Every value that Karpenter's chart takes, and Dovetail's own, away from its default.
settings:
  clusterName: "{{ .Chart.Name }}-prod"
  clusterEndpoint: https://api.example.com
  clusterCABundle: Y2E=
  interruptionQueue: 'a "queue": #1'
  isolatedVPC: true
  eksControlPlane: true
  enableZonalShift: true
  disableDryRun: true
  disableClusterStateObservability: true
  ignoreDRARequests: true
  legacyNodeRepair: true
  securityGroupRefreshInterval: 3m
  awsFeatureGates: {nodeClassCEL: true, draEFA: true, draNVIDIAGPU: false, rebootForRepair: true}
  vmMemoryOverheadPercent: 0
  reservedENIs: "1"
  batchIdleDuration: 2s
  batchMaxDuration: 20s
  amiRefreshInterval: 5m
  subnetRefreshInterval: 2m
  preferencePolicy: Ignore
  minValuesPolicy: BestEffort
  schedulerConfig:
    podTopologySpread: {defaultConstraints: [{maxSkew: 1, topologyKey: rack, whenUnsatisfiable: ScheduleAnyway}]}
  scoringStrategy: MostAllocated:cpu=3,memory=1
  shadow: true
  nominatePods: false
  steerPods: false
  maxCostPerHour: 12.5
  protectWorkloads: false
  featureGates: {capacityBuffer: true, nodeOverlay: true, nodeRepair: true, reservedCapacity: false, spotToSpotConsolidation: true, staticCapacity: true,
    podDeletionCostManagement: true, terminateFirstDrift: true}
logLevel: error
logOutputPaths: [stdout, /logs/dovetail]
logErrorOutputPaths: [stdout]
controller:
  containerName: main
  image:
    repository: example.com/dovetail
    tag: 1.2.3
    digest: sha256:aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa
  resources: {requests: {cpu: 1, memory: 1Gi}, limits: {memory: 1Gi}}
  env: [{name: LOG_LEVEL, value: debug}, {name: AWS_REGION, value: us-east-1}]
  envFrom: [{configMapRef: {name: proxy}}]
  securityContext:
    appArmorProfile: {type: RuntimeDefault}
    seLinuxOptions: {level: s0}
    seccompProfile: {type: RuntimeDefault}
  metrics: {port: 9090}
  healthProbe: {port: 9091}
  extraVolumeMounts: [{name: logs, mountPath: /logs}]
  sidecarContainer: [{name: shipper, image: example.com/shipper}]
  sidecarVolumeMounts: [{name: spool, mountPath: /spool}]
serviceAccount:
  name: karpenter
  annotations: {eks.amazonaws.com/role-arn: "arn:aws:iam::111122223333:role/karpenter"}
additionalClusterRoleRules: [{apiGroups: [""], resources: [resourcequotas], verbs: [list]}]
replicas: 3
revisionHistoryLimit: 2
strategy: {rollingUpdate: {maxUnavailable: 50%, maxSurge: 0}}
podDisruptionBudget: {name: karpenter, maxUnavailable: 50%}
nodeSelector: {role: system}
affinity:
  podAntiAffinity:
    preferredDuringSchedulingIgnoredDuringExecution:
      - {weight: 1, podAffinityTerm: {topologyKey: rack}}
topologySpreadConstraints:
  - {topologyKey: rack, maxSkew: 2, whenUnsatisfiable: ScheduleAnyway, labelSelector: {matchLabels: {team: platform}}}
tolerations: [{key: system, operator: Exists}]
priorityClassName: system-node-critical
schedulerName: other
dnsPolicy: Default
dnsConfig: {options: [{name: ndots, value: "1"}]}
hostNetwork: true
podSecurityContext: {fsGroup: 1000}
terminationGracePeriodSeconds: 60
imagePullPolicy: Always
imagePullSecrets: [{name: registry}]
initContainers: [{name: wait, image: example.com/wait}]
extraVolumes: [{name: logs, emptyDir: {}}, {name: spool, emptyDir: {}}]
podLabels: {team: platform}
podAnnotations: {prometheus.io/scrape: "true"}
service: {annotations: {prometheus.io/scrape: "true"}}
serviceMonitor:
  enabled: true
  additionalLabels: {release: prometheus}
  relabelings: [{action: labeldrop, regex: container}]
  metricRelabelings: [{action: drop, sourceLabels: [__name__], regex: karpenter_pods_state}]
  endpointConfig: {interval: 15s}
  sampleLimit: 1000000
prometheusRule: {enabled: true, additionalLabels: {release: prometheus}}
grafanaDashboard: {enabled: true}
additionalLabels: {team: platform}
additionalAnnotations: {example.com/owner: platform}
commitments:
  savingsPlans:
    - {type: Compute, dollarsPerHour: 12.5, discount: 28%, ends: 2028-03-01}
    - {type: EC2Instance, family: m6a, dollarsPerHour: 3, discount: 0.4, ends: 2028-03-01T14:00:00Z}
  reservedInstances:
    - {instanceType: r6i.2xlarge, count: 10, dollarsPerHour: 0}

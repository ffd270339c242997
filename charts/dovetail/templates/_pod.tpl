{{- define "dovetail.image" -}}
{{- $image := .Values.controller.image }}
{{- if contains "karpenter/controller" $image.repository }}
{{- fail "controller.image names Karpenter's image: remove it from your values, with its tag and digest" }}
{{- end }}
{{- $image.repository }}:{{ $image.tag | default .Chart.AppVersion }}{{ with $image.digest }}@{{ . }}{{ end }}
{{- end }}

{{/* The controller's variables, as a YAML list. */}}
{{- define "dovetail.env" -}}
{{- $variables := dict
  "amiRefreshInterval" "AMI_REFRESH_INTERVAL"
  "batchIdleDuration" "BATCH_IDLE_DURATION"
  "batchMaxDuration" "BATCH_MAX_DURATION"
  "clusterCABundle" "CLUSTER_CA_BUNDLE"
  "clusterEndpoint" "CLUSTER_ENDPOINT"
  "clusterName" "CLUSTER_NAME"
  "disableClusterStateObservability" "DISABLE_CLUSTER_STATE_OBSERVABILITY"
  "disableDryRun" "DISABLE_DRY_RUN"
  "eksControlPlane" "EKS_CONTROL_PLANE"
  "enableZonalShift" "ENABLE_ZONAL_SHIFT"
  "ignoreDRARequests" "IGNORE_DRA_REQUESTS"
  "interruptionQueue" "INTERRUPTION_QUEUE"
  "isolatedVPC" "ISOLATED_VPC"
  "legacyNodeRepair" "LEGACY_NODE_REPAIR"
  "minValuesPolicy" "MIN_VALUES_POLICY"
  "nominatePods" "NOMINATE_PODS"
  "preferencePolicy" "PREFERENCE_POLICY"
  "reservedENIs" "RESERVED_ENIS"
  "securityGroupRefreshInterval" "SECURITY_GROUP_REFRESH_INTERVAL"
  "schedulerConfig" "SCHEDULER_CONFIG"
  "scoringStrategy" "SCORING_STRATEGY"
  "shadow" "SHADOW"
  "steerPods" "STEER_PODS"
  "maxCostPerHour" "MAX_COST_PER_HOUR"
  "protectWorkloads" "PROTECT_WORKLOADS"
  "subnetRefreshInterval" "SUBNET_REFRESH_INTERVAL"
  "vmMemoryOverheadPercent" "VM_MEMORY_OVERHEAD_PERCENT" }}
{{- $_ := required "settings.clusterName is required" .Values.settings.clusterName }}

{{- include "dovetail.checkGates" .Values.settings }}
{{- $awsGates := deepCopy (.Values.settings.awsFeatureGates | default dict) }}
{{- if .Values.settings.enableDRA }}{{ $_ := set $awsGates "draEFA" true }}{{ $_ := set $awsGates "draNVIDIAGPU" true }}{{ end }}
{{- $values := dict
  "FEATURE_GATES" (include "dovetail.gates" .Values.settings.featureGates)
  "AWS_FEATURE_GATES" (include "dovetail.gates" $awsGates)
  "HEALTH_PROBE_PORT" .Values.controller.healthProbe.port
  "METRICS_PORT" .Values.controller.metrics.port
  "LOG_LEVEL" .Values.logLevel
  "LOG_OUTPUT_PATHS" (join "," .Values.logOutputPaths)
  "LOG_ERROR_OUTPUT_PATHS" (join "," .Values.logErrorOutputPaths) }}
{{- range $setting, $value := omit .Values.settings "featureGates" "awsFeatureGates" "enableDRA" }}
{{- if or (hasKey $variables $setting) (not (kindIs "invalid" $value)) }}
{{- $name := get $variables $setting | required (printf "settings.%s is not a setting that Dovetail knows. Correct its name or, if it is from a Karpenter later than 1.15, leave it out with --set settings.%[1]s=null. The settings are %s" $setting (keys $variables | concat (list "awsFeatureGates" "enableDRA" "featureGates") | sortAlpha | join ", ")) }}
{{- if kindIs "map" $value }}{{ $value = toYaml $value }}{{ end }}
{{- $_ := set $values $name (kindIs "invalid" $value | ternary "" (tpl (toString $value) $)) }}
{{- end }}
{{- end }}

{{- $env := dict
  "SYSTEM_NAMESPACE" (dict "valueFrom" (dict "fieldRef" (dict "fieldPath" "metadata.namespace")))
  "MEMORY_LIMIT" (dict "valueFrom" (dict "resourceFieldRef" (dict "resource" "limits.memory" "divisor" "1"))) }}
{{- range $name, $value := $values }}
{{- with $value }}{{ $_ := set $env $name (dict "value" (toString .)) }}{{ end }}
{{- end }}
{{- /* Server-side apply refuses a name that appears twice. */}}
{{- range .Values.controller.env }}{{ $_ := unset $env .name }}{{ end }}
{{- $list := list }}
{{- range $name, $source := $env }}{{ $list = append $list (set $source "name" $name) }}{{ end }}
{{- concat $list (.Values.controller.env | default list) | toYaml }}
{{- end }}

{{/* The fields of the pod's spec that come straight from the values. */}}
{{- define "dovetail.podFields" -}}
{{- $given := pick .Values "affinity" "dnsConfig" "dnsPolicy" "hostNetwork" "imagePullSecrets" "initContainers" "nodeSelector"
  "priorityClassName" "schedulerName" "terminationGracePeriodSeconds" "tolerations" "topologySpreadConstraints" }}
{{- $_ := set $given "securityContext" .Values.podSecurityContext }}
{{- $_ := set $given "volumes" .Values.extraVolumes }}
{{- $fields := dict }}
{{- range $name, $value := $given }}{{ with $value }}{{ $_ := set $fields $name (deepCopy .) }}{{ end }}{{ end }}

{{- $terms := $fields.topologySpreadConstraints | default list }}
{{- range compact (values (pick ($fields.affinity | default dict) "podAffinity" "podAntiAffinity")) }}
{{- $terms = concat $terms (.requiredDuringSchedulingIgnoredDuringExecution | default list) }}
{{- range .preferredDuringSchedulingIgnoredDuringExecution }}{{ $terms = append $terms .podAffinityTerm }}{{ end }}
{{- end }}
{{- range $terms }}
{{- if not (hasKey . "labelSelector") }}
{{- $_ := set . "labelSelector" (dict "matchLabels" (include "dovetail.selector" $ | fromYaml)) }}
{{- end }}
{{- end }}
{{- if $fields }}{{ toYaml $fields }}{{ end }}
{{- end }}

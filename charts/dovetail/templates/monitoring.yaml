{{- $name := include "dovetail.fullname" . }}
{{- with .Values.serviceMonitor }}{{ if .enabled }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
{{ include "dovetail.metadata" (dict "root" $ "labels" .additionalLabels) }}
spec:
  selector:
    matchLabels:
      {{- include "dovetail.selector" $ | nindent 6 }}
  {{- with .sampleLimit }}
  sampleLimit: {{ int . }}
  {{- end }}
  {{- $endpoint := merge (deepCopy (.endpointConfig | default dict)) (dict "port" "http-metrics" "path" "/metrics") }}
  {{- range $field, $rules := pick . "relabelings" "metricRelabelings" }}
  {{- with $rules }}{{ $_ := set $endpoint $field . }}{{ end }}
  {{- end }}
  endpoints:
    {{- list $endpoint | toYaml | nindent 4 }}
{{- end }}{{ end }}

{{- if .Values.prometheusRule.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
{{ include "dovetail.metadata" (dict "root" $ "labels" .Values.prometheusRule.additionalLabels) }}
spec:
  {{- /* The operator names a job after its Service. */}}
  {{- .Files.Get "monitoring/alerts.yaml" | replace `job="dovetail"` (printf "job=%q" $name) | trim | nindent 2 }}
{{- end }}

{{- if .Values.grafanaDashboard.enabled }}
---
apiVersion: v1
kind: ConfigMap
{{ include "dovetail.metadata" (dict "root" $ "name" (print $name "-dashboard") "labels" .Values.grafanaDashboard.labels) }}
data:
  dovetail.json: |
    {{- .Files.Get "monitoring/dashboard.json" | trim | nindent 4 }}
{{- end }}

{{- define "dovetail.name" -}}
{{ .Values.nameOverride | default .Chart.Name | trunc 63 | trimSuffix "-" }}
{{- end }}

{{- define "dovetail.fullname" -}}
{{- $name := include "dovetail.name" . }}
{{- $joined := contains $name .Release.Name | ternary .Release.Name (print .Release.Name "-" $name) }}
{{- .Values.fullnameOverride | default $joined | trunc 63 | trimSuffix "-" }}
{{- end }}

{{- define "dovetail.serviceAccount" -}}
{{- $account := .Values.serviceAccount }}
{{- $account.name | default ($account.create | ternary (include "dovetail.fullname" .) "default") }}
{{- end }}

{{/* The labels that pick the controller's pods. */}}
{{- define "dovetail.selector" -}}
app.kubernetes.io/name: {{ include "dovetail.name" . | quote }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{/*
An object's metadata. Takes a dict of root and, optionally, name, namespace
("" for none), labels and annotations.
*/}}
{{- define "dovetail.metadata" -}}
{{- $root := .root }}
{{- $standard := dict
  "app.kubernetes.io/version" $root.Chart.AppVersion
  "app.kubernetes.io/managed-by" $root.Release.Service
  "helm.sh/chart" (print $root.Chart.Name "-" $root.Chart.Version | replace "+" "_" | trunc 63) -}}
metadata:
  name: {{ .name | default (include "dovetail.fullname" $root) | quote }}
  {{- with hasKey . "namespace" | ternary .namespace $root.Release.Namespace }}
  namespace: {{ quote . }}
  {{- end }}
  labels:
    {{- merge (include "dovetail.selector" $root | fromYaml) (.labels | default dict) ($root.Values.additionalLabels | default dict) $standard | toYaml | nindent 4 }}
  {{- with merge dict (.annotations | default dict) ($root.Values.additionalAnnotations | default dict) }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}

{{- $controller := .Values.controller -}}
apiVersion: apps/v1
kind: Deployment
{{ include "dovetail.metadata" (dict "root" $) }}
spec:
  replicas: {{ .Values.replicas }}
  revisionHistoryLimit: {{ .Values.revisionHistoryLimit }}
  strategy: {{ toJson .Values.strategy }}
  selector:
    matchLabels:
      {{- include "dovetail.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "dovetail.selector" . | fromYaml) (.Values.podLabels | default dict) | toYaml | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ include "dovetail.serviceAccount" . | quote }}
      automountServiceAccountToken: true
      {{- include "dovetail.podFields" . | nindent 6 }}
      containers:
        - name: {{ $controller.containerName | default "controller" | quote }}
          image: {{ include "dovetail.image" . | quote }}
          imagePullPolicy: {{ .Values.imagePullPolicy }}
          args: [controller]
          env:
            {{- include "dovetail.env" . | nindent 12 }}
          {{- range $field, $value := dict "envFrom" $controller.envFrom "resources" $controller.resources "volumeMounts" $controller.extraVolumeMounts }}
          {{- with $value }}
          {{ $field }}:
            {{- toYaml . | nindent 12 }}
          {{- end }}
          {{- end }}
          ports:
            - {name: http-metrics, containerPort: {{ $controller.metrics.port }}, protocol: TCP}
            - {name: http, containerPort: {{ $controller.healthProbe.port }}, protocol: TCP}
          # Start-up may wait out a slow API server or a slow AWS.
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 150
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 10
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            timeoutSeconds: 10
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            runAsNonRoot: true
            runAsUser: 65532
            runAsGroup: 65532
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            {{- range $field, $value := pick ($controller.securityContext | default dict) "appArmorProfile" "seLinuxOptions" "seccompProfile" }}
            {{- with $value }}
            {{ $field }}: {{ toJson . }}
            {{- end }}
            {{- end }}
        {{- range $controller.sidecarContainer }}
        {{- $sidecar := deepCopy . }}
        {{- with concat (.volumeMounts | default list) ($controller.extraVolumeMounts | default list) ($controller.sidecarVolumeMounts | default list) }}
        {{- $_ := set $sidecar "volumeMounts" . }}
        {{- end }}
        {{- list $sidecar | toYaml | nindent 8 }}
        {{- end }}

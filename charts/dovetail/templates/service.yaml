apiVersion: v1
kind: Service
{{ include "dovetail.metadata" (dict "root" $ "annotations" .Values.service.annotations) }}
spec:
  selector:
    {{- include "dovetail.selector" . | nindent 4 }}
  ports:
    - {name: http-metrics, port: {{ .Values.controller.metrics.port }}, targetPort: http-metrics, protocol: TCP}

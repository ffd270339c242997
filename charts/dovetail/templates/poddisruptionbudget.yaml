apiVersion: policy/v1
kind: PodDisruptionBudget
{{ include "dovetail.metadata" (dict "root" $ "name" .Values.podDisruptionBudget.name) }}
spec:
  maxUnavailable: {{ .Values.podDisruptionBudget.maxUnavailable }}
  selector:
    matchLabels:
      {{- include "dovetail.selector" . | nindent 6 }}

{{- with .Values.commitments }}
{{- if not (kindIs "map" .) }}{{ fail "commitments must hold the fields savingsPlans and reservedInstances, and not text or a list" }}{{ end }}
{{- /* The controller looks for this name, whatever the release's is. */}}
apiVersion: v1
kind: ConfigMap
{{ include "dovetail.metadata" (dict "root" $ "name" "dovetail-commitments") }}
data:
  commitments.yaml: |
    {{- merge (deepCopy .) (dict "version" 1) | toYaml | nindent 4 }}
{{- end }}

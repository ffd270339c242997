{{- $name := include "dovetail.fullname" . }}
{{- $account := include "dovetail.serviceAccount" . }}
{{- if .Values.serviceAccount.create }}
apiVersion: v1
kind: ServiceAccount
{{ include "dovetail.metadata" (dict "root" $ "name" $account "annotations" .Values.serviceAccount.annotations) }}
automountServiceAccountToken: false
{{- end }}

{{- range list
  (dict "file" "cluster" "name" $name "namespace" "" "more" .Values.additionalClusterRoleRules)
  (dict "file" "namespace" "name" $name "namespace" .Release.Namespace)
  (dict "file" "kube-system" "name" (print $name "-network") "namespace" "kube-system") }}
{{- $kind := empty .namespace | ternary "ClusterRole" "Role" }}
{{- $metadata := include "dovetail.metadata" (dict "root" $ "name" .name "namespace" .namespace) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
{{ $metadata }}
rules:
  {{- $.Files.Get (print "rbac/" .file ".yaml") | trim | nindent 2 }}
  {{- with .more }}{{ toYaml . | nindent 2 }}{{ end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
{{ $metadata }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ quote .name }}}
subjects:
  - {kind: ServiceAccount, name: {{ quote $account }}, namespace: {{ quote $.Release.Namespace }}}
{{- end }}
---
# Whoever has the built-in admin role in the whole cluster keeps the rights over
# pools, claims and classes that Karpenter's chart gives them.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
{{ include "dovetail.metadata" (dict "root" $ "name" (print $name "-admin") "namespace" "" "labels" (dict "rbac.authorization.k8s.io/aggregate-to-admin" "true")) }}
rules:
  - apiGroups: [karpenter.sh]
    resources: [nodepools, nodepools/status, nodeclaims, nodeclaims/status]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [karpenter.k8s.aws]
    resources: [ec2nodeclasses]
    verbs: [get, list, watch, create, patch, delete]

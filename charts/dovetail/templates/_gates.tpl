{{/* A map of feature gates as a flag's value. A null gate is left out. */}}
{{- define "dovetail.gates" -}}
{{- $entries := list }}
{{- range $gate, $on := . }}
{{- if not (kindIs "invalid" $on) }}
{{- $entries = append $entries (printf "%s=%v" (regexReplaceAll "^Dra([A-Z])" (title $gate) "DRA${1}") $on) }}
{{- end }}
{{- end }}
{{- join "," $entries }}
{{- end }}

{{/* Refuses the settings that contradict each other, as Karpenter's chart does. Takes the settings. */}}
{{- define "dovetail.checkGates" -}}
{{- $aws := .awsFeatureGates | default dict }}
{{- if .enableDRA }}
{{- range $name, $value := dict "ignoreDRARequests" .ignoreDRARequests "awsFeatureGates.draEFA" $aws.draEFA "awsFeatureGates.draNVIDIAGPU" $aws.draNVIDIAGPU }}
{{- if not (kindIs "invalid" $value) }}
{{- fail (printf "settings.enableDRA decides settings.%s: remove one of the two" $name) }}
{{- end }}
{{- end }}
{{- end }}
{{- if and .legacyNodeRepair (.featureGates | default dict).terminateFirstRepair }}
{{- fail "settings.featureGates.terminateFirstRepair does not work with settings.legacyNodeRepair: turn one of the two off" }}
{{- end }}
{{- end }}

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

{{/* Refuses a gate that would stop the controller, and as Karpenter's chart does, settings that contradict each other. Takes the settings. */}}
{{- define "dovetail.checkGates" -}}
{{- $aws := .awsFeatureGates | default dict }}
{{- range $group, $gates := pick . "featureGates" "awsFeatureGates" }}
{{- range $gate, $on := $gates }}
{{- if not (or (kindIs "invalid" $on) (has (toString $on | lower) (list "true" "false"))) }}
{{- fail (printf "settings.%s.%s must be true or false" $group $gate) }}
{{- end }}
{{- end }}
{{- end }}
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

{{/* A paragraph for each gate that is on in vain. The controller logs the same. Takes the settings. */}}
{{- define "dovetail.gateNotes" -}}
{{- $known := dict
  "featureGates" (list "capacityBuffer" "nodeOverlay" "nodeRepair" "podDeletionCostManagement" "reservedCapacity"
    "spotToSpotConsolidation" "staticCapacity" "terminateFirstDrift" "terminateFirstRepair")
  "awsFeatureGates" (list "draEFA" "draNVIDIAGPU" "nodeClassCEL" "rebootForRepair") }}
{{- range $group, $names := $known }}
{{- range $gate, $on := get $ $group | default dict }}
{{- if not (or (has $gate $names) (kindIs "invalid" $on)) }}

settings.{{ $group }}.{{ $gate }} is unknown and is ignored. Correct its name, or remove it if it is from a Karpenter later than 1.15.
{{- end }}
{{- end }}
{{- end }}
{{- if (.awsFeatureGates | default dict).rebootForRepair }}

settings.awsFeatureGates.rebootForRepair has no effect: a node with a GPU fault is replaced, never rebooted.
{{- end }}
{{- end }}

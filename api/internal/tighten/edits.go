package main

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	awsv1 "github.com/dovetail-autoscaler/dovetail/api/aws/v1"
	karpv1 "github.com/dovetail-autoscaler/dovetail/api/karpenter/v1"
)

const (
	name          = `([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9]`
	dnsLabel      = `[a-z0-9]([-a-z0-9]*[a-z0-9])?`
	qualifiedName = `(` + dnsLabel + `(\.` + dnsLabel + `)*/)?` + name
)

func editsByFile() map[string][]edit {
	const template = "spec.template.spec"
	return map[string][]edit{
		"karpenter.sh_nodepools.yaml": slices.Concat(taints(template+".taints"), taints(template+".startupTaints"), []edit{
			{template + ".requirements.*.key", labelKey(corev1.LabelHostname, karpv1.LabelNodePool)},
			{"spec.template.metadata.labels", labelKeys(corev1.LabelHostname, karpv1.LabelNodePool)},
			{"spec.template.metadata.labels.*", labelValue},
		}),
		"karpenter.sh_nodeclaims.yaml": slices.Concat(taints("spec.taints"), taints("spec.startupTaints"), []edit{
			{"spec.requirements.*.key", labelKey(corev1.LabelHostname)},
			{"status.conditions.*", allowNoReason},
		}),
		"karpenter.sh_nodeoverlays.yaml": {
			{"spec.requirements.*.key", labelKey(corev1.LabelHostname)},
		},
	}
}

func matches(alternatives ...string) func(*schema) {
	return func(s *schema) { s.Pattern = "^(" + strings.Join(alternatives, "|") + ")$" }
}

func taints(path string) []edit {
	return []edit{
		{path + ".*.key", matches(qualifiedName)},
		{path + ".*.value", matches(qualifiedName)},
		{path + ".*.effect", func(s *schema) {
			for _, effect := range []corev1.TaintEffect{corev1.TaintEffectNoSchedule, corev1.TaintEffectPreferNoSchedule, corev1.TaintEffectNoExecute} {
				s.Enum = append(s.Enum, apiextensionsv1.JSON{Raw: []byte(strconv.Quote(string(effect)))})
			}
		}},
	}
}

func labelValue(s *schema) {
	s.MaxLength = new(int64(63))
	matches(name, "")(s)
}

// labelKey makes a string the key of a label that users may constrain.
func labelKey(forbidden ...string) func(*schema) {
	return func(s *schema) {
		s.MaxLength = new(int64(316))
		matches(qualifiedName)(s)
		s.XValidations = append(s.XValidations, restrictions("self", forbidden)...)
	}
}

// labelKeys restricts the keys of a map to labels that users may set.
func labelKeys(forbidden ...string) func(*schema) {
	return func(s *schema) {
		for _, rule := range restrictions("key", forbidden) {
			rule.Rule = "self.all(key, " + rule.Rule + ")"
			s.XValidations = append(s.XValidations, rule)
		}
	}
}

// restrictions states [karpv1.IsRestrictedLabel] in CEL, of the given variable.
func restrictions(variable string, forbidden []string) apiextensionsv1.ValidationRules {
	var rules apiextensionsv1.ValidationRules
	for _, key := range forbidden {
		rules = append(rules, apiextensionsv1.ValidationRule{
			Rule:    fmt.Sprintf("%s != '%s'", variable, key),
			Message: "the label " + key + " is restricted",
		})
	}
	for _, domain := range []string{karpv1.Group, awsv1.Group} {
		known := slices.DeleteFunc(karpv1.WellKnownLabels(), func(key string) bool { return !strings.HasPrefix(key, domain+"/") })
		rules = append(rules, apiextensionsv1.ValidationRule{
			Rule:    fmt.Sprintf("!%[1]s.find('^[^/]*').endsWith('%[2]s') || %[1]s in ['%[3]s']", variable, domain, strings.Join(known, "', '")),
			Message: "the domain " + domain + " is restricted to its well-known labels",
		})
	}
	return rules
}

// allowNoReason accepts the conditions of claims made by early releases of
// Karpenter, which left the reason and the message out.
func allowNoReason(s *schema) {
	s.Required = slices.DeleteFunc(s.Required, func(field string) bool { return field == "reason" || field == "message" })
	reason := s.Properties["reason"]
	reason.MinLength, reason.Pattern = nil, reason.Pattern+"|^$"
	s.Properties["reason"] = reason
}

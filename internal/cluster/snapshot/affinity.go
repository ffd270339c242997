package snapshot

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

func nodeRulesOf(spec *corev1.PodSpec, owner model.OwnerKind) (rules []model.NodeRule, preferred []model.PreferredTerm) {
	if len(spec.NodeSelector) > 0 {
		var term model.NodeTerm
		for _, label := range slices.Sorted(maps.Keys(spec.NodeSelector)) {
			term = append(term, requireIn(label, spec.NodeSelector[label]))
		}
		rules = append(rules, model.NodeRule{Terms: []model.NodeTerm{term}})
	}
	if spec.Affinity == nil || spec.Affinity.NodeAffinity == nil {
		return rules, nil
	}
	affinity := spec.Affinity.NodeAffinity
	if required := affinity.RequiredDuringSchedulingIgnoredDuringExecution; required != nil {
		// A daemon's pods differ only in the term that pins each to its node.
		if terms := nodeTermsOf(required); owner != model.OwnerDaemonSet || pinnedNode(terms) == "" {
			rules = append(rules, model.NodeRule{Terms: terms})
		}
	}
	for _, p := range affinity.PreferredDuringSchedulingIgnoredDuringExecution {
		if term := nodeTermOf(p.Preference); len(term) > 0 && p.Weight > 0 {
			preferred = append(preferred, model.PreferredTerm{Weight: p.Weight, Term: term})
		}
	}
	return rules, preferred
}

// pinnedNode returns the one node that terms name, if that is all they do.
func pinnedNode(terms []model.NodeTerm) string {
	if len(terms) != 1 || len(terms[0]) != 1 {
		return ""
	}
	if r := terms[0][0]; r.Key == model.NodeNameKey && r.Operator == corev1.NodeSelectorOpIn && len(r.Values) == 1 {
		return r.Values[0]
	}
	return ""
}

func requireIn(label string, values ...string) model.Requirement {
	return model.Requirement{Key: model.StableKey(label), Operator: corev1.NodeSelectorOpIn, Values: slices.Clone(values)}
}

// nodeTermsOf leaves out empty terms: in Kubernetes they match no node.
func nodeTermsOf(selector *corev1.NodeSelector) []model.NodeTerm {
	var terms []model.NodeTerm
	for _, t := range selector.NodeSelectorTerms {
		if term := nodeTermOf(t); len(term) > 0 {
			terms = append(terms, term)
		}
	}
	return terms
}

func nodeTermOf(t corev1.NodeSelectorTerm) model.NodeTerm {
	var term model.NodeTerm
	// The only field that may be matched is the name, whose key is NodeNameKey.
	for _, r := range slices.Concat(t.MatchExpressions, t.MatchFields) {
		term = append(term, model.Requirement{Key: model.StableKey(r.Key), Operator: r.Operator, Values: append([]string(nil), r.Values...)})
	}
	return term
}

func podTermsOf(pod *corev1.Pod) (affinity, antiAffinity []model.PodTerm) {
	if pod.Spec.Affinity == nil {
		return nil, nil
	}
	if a := pod.Spec.Affinity.PodAffinity; a != nil {
		affinity = podTerms(pod, a.RequiredDuringSchedulingIgnoredDuringExecution, a.PreferredDuringSchedulingIgnoredDuringExecution)
	}
	if a := pod.Spec.Affinity.PodAntiAffinity; a != nil {
		antiAffinity = podTerms(pod, a.RequiredDuringSchedulingIgnoredDuringExecution, a.PreferredDuringSchedulingIgnoredDuringExecution)
	}
	return affinity, antiAffinity
}

func podTerms(pod *corev1.Pod, required []corev1.PodAffinityTerm, preferred []corev1.WeightedPodAffinityTerm) []model.PodTerm {
	var terms []model.PodTerm
	for i := range required {
		terms = append(terms, podTerm(pod, &required[i], 0))
	}
	for i := range preferred {
		if p := &preferred[i]; p.Weight > 0 {
			terms = append(terms, podTerm(pod, &p.PodAffinityTerm, p.Weight))
		}
	}
	return terms
}

func podTerm(pod *corev1.Pod, t *corev1.PodAffinityTerm, weight int32) model.PodTerm {
	selector := model.PodSelector{
		Namespaces: slices.Compact(slices.Sorted(slices.Values(t.Namespaces))),
		Labels:     selectorOf(withLabelKeys(t.LabelSelector, pod.Labels, t.MatchLabelKeys, t.MismatchLabelKeys)),
	}
	if t.NamespaceSelector != nil {
		selector.NamespaceLabels = selectorOf(t.NamespaceSelector)
	} else if len(t.Namespaces) == 0 {
		selector.Namespaces = []string{pod.Namespace}
	}
	return model.PodTerm{Selector: selector, TopologyKey: model.StableKey(t.TopologyKey), Weight: weight}
}

func spreadOf(pod *corev1.Pod) []model.Spread {
	var spread []model.Spread
	for _, c := range pod.Spec.TopologySpreadConstraints {
		selector := selectorOf(withLabelKeys(c.LabelSelector, pod.Labels, c.MatchLabelKeys, nil))
		if selector.Empty() {
			// Here, unlike anywhere else, kube-scheduler counts no pod for {}.
			selector = labels.Nothing()
		}
		spread = append(spread, model.Spread{
			Selector:      model.PodSelector{Namespaces: []string{pod.Namespace}, Labels: selector},
			TopologyKey:   model.StableKey(c.TopologyKey),
			MaxSkew:       int(c.MaxSkew),
			MinDomains:    int(ptr.Deref(c.MinDomains, 1)),
			Soft:          c.WhenUnsatisfiable == corev1.ScheduleAnyway,
			HonorAffinity: ptr.Deref(c.NodeAffinityPolicy, corev1.NodeInclusionPolicyHonor) == corev1.NodeInclusionPolicyHonor,
			HonorTaints:   ptr.Deref(c.NodeTaintsPolicy, corev1.NodeInclusionPolicyIgnore) == corev1.NodeInclusionPolicyHonor,
		})
	}
	return spread
}

// withLabelKeys adds the pod's own values for matchLabelKeys and
// mismatchLabelKeys. Some API servers have done so already.
func withLabelKeys(selector *metav1.LabelSelector, own map[string]string, match, mismatch []string) *metav1.LabelSelector {
	if selector == nil || len(match)+len(mismatch) == 0 {
		return selector
	}
	selector = selector.DeepCopy()
	add := func(keys []string, op metav1.LabelSelectorOperator) {
		for _, label := range keys {
			if value, ok := own[label]; ok {
				selector.MatchExpressions = append(selector.MatchExpressions,
					metav1.LabelSelectorRequirement{Key: label, Operator: op, Values: []string{value}})
			}
		}
	}
	add(match, metav1.LabelSelectorOpIn)
	add(mismatch, metav1.LabelSelectorOpNotIn)
	return selector
}

// selectorOf compiles a selector into a canonical form. One that is absent or
// invalid selects nothing.
func selectorOf(selector *metav1.LabelSelector) labels.Selector {
	compiled, err := metav1.LabelSelectorAsSelector(selector)
	if err != nil {
		return labels.Nothing()
	}
	requirements, _ := compiled.Requirements()
	if len(requirements) < 2 {
		return compiled
	}
	slices.SortFunc(requirements, func(a, b labels.Requirement) int {
		return cmp.Or(strings.Compare(a.Key(), b.Key()), strings.Compare(a.String(), b.String()))
	})
	return labels.NewSelector().Add(slices.CompactFunc(requirements, labels.Requirement.Equal)...)
}

package surge

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

// A quotaUse is what pods take of a quota, by its own names.
type quotaUse struct {
	// passing is the part of used that is freed once the surges and terminations under way have ended.
	used, passing model.Resources
}

// fullQuota returns a quota that has no room for a pod's successor, or nil. freed reports that all
// such quotas soon will.
func (p *Planner) fullQuota(w *workload, r replica) (full *model.Quota, freed bool) {
	for _, quota := range p.quotasOf(w, r.Pod) {
		use := p.useOf(quota)
		for name, hard := range quota.Hard {
			need := charge(r.Pod, name)
			switch {
			case need == 0 || use.used[name]+need <= hard:
			case use.used[name]-use.passing[name]+need > hard:
				return quota, false
			default:
				full = quota
			}
		}
	}
	return full, true
}

func (p *Planner) chargeQuotas(w *workload, pod *model.Pod) {
	for _, quota := range p.quotasOf(w, pod) {
		use := p.useOf(quota)
		for name := range quota.Hard {
			use.used[name] += charge(pod, name)
			use.passing[name] += charge(pod, name)
		}
	}
}

func (p *Planner) quotasOf(w *workload, pod *model.Pod) (quotas []*model.Quota) {
	for _, quota := range p.Quotas {
		if w.deployment != nil && counts(quota, pod, w.deployment.PriorityClass) {
			quotas = append(quotas, quota)
		}
	}
	slices.SortFunc(quotas, func(a, b *model.Quota) int { return strings.Compare(a.Name, b.Name) })
	return quotas
}

// useOf takes a quota's status, or what the snapshot's pods add up to if that is more: the status
// lags, and a file may have none. The snapshot does not tell the scope of every pod, so under a
// scope only Deployments' pods are added up.
func (p *Planner) useOf(quota *model.Quota) *quotaUse {
	if use := p.quotas[quota]; use != nil {
		return use
	}
	use := &quotaUse{used: model.Resources{}, passing: model.Resources{}}
	p.eachPod(func(r replica) {
		if r.Namespace != quota.Namespace || len(quota.Scopes) > 0 && !slices.Contains(p.quotasOf(p.workloadOf(r.Pod), r.Pod), quota) ||
			!r.Deleted.IsZero() && r.Deleted.Before(p.Now) {
			return
		}
		for name := range quota.Hard {
			if use.used[name] += charge(r.Pod, name); r.Released != nil || !r.Deleted.IsZero() {
				use.passing[name] += charge(r.Pod, name)
			}
		}
	})
	for name := range quota.Hard {
		use.used[name] = max(use.used[name], quota.Used[name])
	}
	p.quotas[quota] = use
	return use
}

// charge returns what a pod takes of one of a quota's resources.
func charge(pod *model.Pod, name corev1.ResourceName) int64 {
	switch name {
	case "count/pods":
		return 1
	case corev1.ResourceLimitsCPU:
		return pod.Limits.MilliCPU
	case corev1.ResourceLimitsMemory:
		return pod.Limits.Memory
	case corev1.ResourceLimitsEphemeralStorage:
		return pod.Limits.EphemeralStorage
	default:
		return pod.Spec.Requests[corev1.ResourceName(strings.TrimPrefix(string(name), corev1.DefaultResourceRequestsPrefix))]
	}
}

// counts reports whether a quota counts a Deployment's pod. Of the scopes that it cannot tell, it
// assumes that they hold.
func counts(quota *model.Quota, pod *model.Pod, priorityClass string) bool {
	requests := pod.Spec.Requests
	bestEffort := requests[corev1.ResourceCPU]+requests[corev1.ResourceMemory]+pod.Limits.MilliCPU+pod.Limits.Memory == 0
	outside := func(scope corev1.ScopedResourceSelectorRequirement) bool {
		switch scope.ScopeName {
		case corev1.ResourceQuotaScopeTerminating, corev1.ResourceQuotaScopeVolumeAttributesClass:
			return true
		case corev1.ResourceQuotaScopeBestEffort:
			return !bestEffort
		case corev1.ResourceQuotaScopeNotBestEffort:
			return bestEffort
		case corev1.ResourceQuotaScopePriorityClass:
			rule := model.Requirement{Operator: corev1.NodeSelectorOperator(scope.Operator), Values: scope.Values}
			return !rule.Allows(priorityClass, priorityClass != "")
		case corev1.ResourceQuotaScopeCrossNamespacePodAffinity:
			return len(pod.Spec.Affinity)+len(pod.Spec.AntiAffinity) == 0
		default:
			return false
		}
	}
	return quota.Namespace == pod.Namespace && !slices.ContainsFunc(quota.Scopes, outside)
}

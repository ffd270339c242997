package surge

import (
	"cmp"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/dovetail-autoscaler/dovetail/api/dovetail"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

const hashLabel = appsv1.DefaultDeploymentUniqueLabelKey

// exclusion says why a pod may not surge, apart from quotas, or is empty if it may.
func (p *Planner) exclusion(w *workload, r replica) string {
	if why := p.forbidden(w, r); why != "" {
		return why
	}
	refused := func(refusal model.RefusedSurge) bool {
		return refusal.Workload == r.Spec.Workload && refusal.Until.After(p.Now)
	}
	otherTemplate := func(other replica) bool { return other.Spec.Labels[hashLabel] != r.Spec.Labels[hashLabel] }
	switch {
	case p.Options.CannotPatchPods:
		return "Dovetail lacks the right to patch pods"
	case slices.ContainsFunc(p.Memory.RefusedSurges, refused):
		return "the API server has refused to let Dovetail patch the pod"
	case w.deployment.Paused:
		return "its Deployment is paused"
	case w.deployment.Rolling || slices.ContainsFunc(w.owned, otherTemplate):
		return "its Deployment is rolling out"
	case r.SingleNodeVolume != "":
		return "only one node can mount its volume " + r.SingleNodeVolume
	default:
		return cmp.Or(p.selectedByHash(r.Pod), p.keptApart(w, r))
	}
}

// forbidden returns the setting by which two copies of a pod may not run. It also ends a surge
// that is under way.
func (p *Planner) forbidden(w *workload, r replica) string {
	optedOut := func(pool *model.Pool) bool { return pool.Name == r.node.Pool && pool.Disruption.NoSurge }
	switch d := w.deployment; {
	case r.Spec.Owner != model.OwnerDeployment:
		return "only a Deployment's pods can surge"
	case d == nil:
		return "its Deployment is gone or cannot be read"
	case d.Replicas == 0:
		return "its Deployment is scaled to zero"
	case d.Recreate:
		return "its Deployment has the strategy Recreate"
	case d.MaxSurge == 0:
		return "its Deployment has maxSurge: 0"
	case r.NoSurge:
		return "it has the annotation " + dovetail.AnnotationSurge + `: "false"`
	case slices.ContainsFunc(p.Pools, optedOut):
		return "pool " + r.node.Pool + " has the annotation " + dovetail.AnnotationSurge + `: "false"`
	default:
		return ""
	}
}

// selectedByHash names the Service or PDB that would no longer select the pod once it is released.
func (p *Planner) selectedByHash(pod *model.Pod) string {
	var names []string
	for _, service := range p.Services {
		if service.Namespace == pod.Namespace && labels.ValidatedSetSelector(service.Selector).Matches(labels.Set(pod.Spec.Labels)) {
			names = append(names, "Service "+service.Name)
		}
	}
	for _, pdb := range p.pdbsOf(pod) {
		requirements, _ := pdb.Selector.Requirements()
		if slices.ContainsFunc(requirements, func(r labels.Requirement) bool { return r.Key() == hashLabel }) {
			names = append(names, "PDB "+pdb.Name)
		}
	}
	if len(names) == 0 {
		return ""
	}
	return slices.Min(names) + " selects on " + hashLabel
}

// keptApart finds a required anti-affinity among the replicas that leaves one more of them no
// zone, or other domain, in the pod's pool. A new node always makes a new hostname.
func (p *Planner) keptApart(w *workload, r replica) string {
	for _, term := range r.Spec.AntiAffinity {
		if term.Weight > 0 || term.TopologyKey == corev1.LabelHostname || !term.Selector.Labels.Matches(labels.Set(r.Spec.Labels)) {
			continue
		}
		domains := map[string]bool{}
		for _, n := range p.Nodes {
			if domain, ok := n.Labels[term.TopologyKey]; ok && n.Pool == r.node.Pool && model.RulesHold(r.Spec.NodeRules, labels.Set(n.Labels).Lookup) {
				domains[domain] = true
			}
		}
		if len(domains) > 0 && len(domains) <= w.deployment.Replicas {
			return "its anti-affinity leaves one more pod no " + term.TopologyKey
		}
	}
	return ""
}

// ConstrainsSuccessor reports whether a pod, once released, would keep its successor out of its
// zone or some such domain.
func ConstrainsSuccessor(spec *model.PodSpec) bool {
	selectsReleased := func(s model.PodSelector, key string) bool {
		released := maps.Clone(spec.Labels)
		delete(released, hashLabel)
		return key != corev1.LabelHostname && s.Labels.Matches(labels.Set(released))
	}
	return slices.ContainsFunc(spec.Spread, func(c model.Spread) bool { return !c.Soft && selectsReleased(c.Selector, c.TopologyKey) }) ||
		slices.ContainsFunc(spec.AntiAffinity, func(t model.PodTerm) bool { return t.Weight == 0 && selectsReleased(t.Selector, t.TopologyKey) })
}

package snapshot

import (
	"maps"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

// kube-scheduler gives its default constraints to each pod that has none of its own. They count
// the pods that match the selectors of all the pod's Services, and that of its ReplicaSet,
// StatefulSet or ReplicationController. A controller owns the pods that its selector matches, so
// the pods' owner references stand in for that selector, and no such object has to be watched.

// labelController names a pod's controller in the labels of its pod spec, while there are default
// constraints. No real label can have this key.
const labelController = "(controller)"

// serviceSelectors holds the selector of every Service that has one.
type serviceSelectors struct {
	// byNamespace is keyed by the Service's namespace, and then its name.
	byNamespace map[string]map[string]labels.Set
	// stale lists the namespaces whose pods must be resolved again.
	stale set[string]
}

// put sets the selector of a Service. An empty one removes it.
func (x *serviceSelectors) put(k key, selector map[string]string) {
	if maps.Equal(x.byNamespace[k.namespace][k.name], selector) {
		return
	}
	if x.byNamespace == nil {
		x.byNamespace, x.stale = map[string]map[string]labels.Set{}, set[string]{}
	}
	x.stale.add(k.namespace)
	switch inNamespace := x.byNamespace[k.namespace]; {
	case len(selector) == 0 && len(inNamespace) == 1:
		delete(x.byNamespace, k.namespace)
	case len(selector) == 0:
		delete(inNamespace, k.name)
	case inNamespace == nil:
		x.byNamespace[k.namespace] = map[string]labels.Set{k.name: maps.Clone(selector)}
	default:
		inNamespace[k.name] = maps.Clone(selector)
	}
}

// of returns the selectors of all the Services that select a pod, as one.
func (x *serviceSelectors) of(namespace string, podLabels labels.Set) labels.Set {
	all := labels.Set{}
	for _, selector := range x.byNamespace[namespace] {
		if labels.ValidatedSetSelector(selector).Matches(podLabels) {
			maps.Copy(all, selector)
		}
	}
	return all
}

// spreadsWithSiblings reports whether kube-scheduler reads the selector of a pod's controller.
func spreadsWithSiblings(pod *corev1.Pod) bool {
	owner := metav1.GetControllerOfNoCopy(pod)
	if owner == nil {
		return false
	}
	// A pod that is planned from a manifest has no version in its reference.
	planned := owner.APIVersion == ""
	switch owner.Kind {
	case "ReplicaSet", "StatefulSet":
		return planned || owner.APIVersion == appsv1.SchemeGroupVersion.String()
	case "ReplicationController":
		return planned || owner.APIVersion == corev1.SchemeGroupVersion.String()
	default:
		return planned && owner.Kind == "Rollout" // Argo would make a ReplicaSet for it.
	}
}

// withDefaultSpread returns a pod spec with the default constraints applied. If there are none
// it returns its argument, whose key NodeClaims may hold.
func (s *Store) withDefaultSpread(original *model.PodSpec, own []ownLabel, hasSiblings bool) *model.PodSpec {
	if len(s.options.DefaultSpread) == 0 || original.Owner.TiesToNode() {
		return original
	}
	podLabels := merged(original.Labels)
	for _, l := range own {
		podLabels[ownLabelKeys[l.index]] = l.value
	}
	selector := s.selectors.of(original.Namespace, podLabels)
	if hasSiblings {
		selector[labelController] = string(original.Owner) + "/" + original.Workload
		if original.Owner == model.OwnerDeployment {
			selector[appsv1.DefaultDeploymentUniqueLabelKey] = podLabels[appsv1.DefaultDeploymentUniqueLabelKey]
		}
	}
	if len(selector) == 0 {
		return original
	}
	// A pod with constraints of its own still counts for others, so it too shows what they select on.
	podSpec := *original
	podSpec.Labels = merged(original.Labels, selector)
	// A released pod is never placed again, and its Services alone would misstate its successor's spread.
	if released := original.Owner == model.OwnerDeployment && !hasSiblings; len(podSpec.Spread) == 0 && !released {
		podSpec.Spread = spreadOf(&corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Namespace: original.Namespace},
			Spec:       corev1.PodSpec{TopologySpreadConstraints: s.options.DefaultSpread},
		})
		for i := range podSpec.Spread {
			podSpec.Spread[i].Selector.Labels = labels.SelectorFromValidatedSet(selector)
		}
	}
	return withKey(&podSpec)
}

// refreshDefaultSpread resolves pods again after the Services of their namespace have changed.
func (s *Store) refreshDefaultSpread() {
	if len(s.options.DefaultSpread) > 0 && len(s.selectors.stale) > 0 {
		for k, record := range s.pods {
			if _, stale := s.selectors.stale[k.namespace]; stale {
				s.resolveAgain(record)
			}
		}
	}
	clear(s.selectors.stale)
}

package capture

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/dovetail-autoscaler/dovetail/api/dovetail"
	karpv1 "github.com/dovetail-autoscaler/dovetail/api/karpenter/v1"
	"github.com/dovetail-autoscaler/dovetail/internal/cluster/snapshot"
	"github.com/dovetail-autoscaler/dovetail/internal/frontend/manifest/operator"
)

// A revision is a manifest's pod template, ready to be compared with existing pods in all that bears
// on a plan. Those have been through admission and may be trimmed, so they never equal it outright.
type revision struct {
	// stated is the template with only its limits standing in for requests, and admitted is
	// what the cluster would make of it today.
	stated, admitted *corev1.Pod
	// previous is the admitted template that the manifest replaces, if the input has it. It tells
	// exactly what was edited. Without it, what a webhook added has to be guessed.
	previous  *corev1.Pod
	admission *snapshot.Store
	// assumed names the containers whose size only existing pods tell.
	assumed []string
	// claims names the volumes that a StatefulSet adds.
	claims []string
}

func revisionOf(w workload, admission *snapshot.Store) *revision {
	r := &revision{admission: admission, assumed: operator.AssumedContainers(w.object)}
	podOf := func(template *corev1.PodTemplateSpec, admission *snapshot.Store) *corev1.Pod {
		template = template.DeepCopy()
		pod := &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
		pod.Namespace = w.namespace
		dropContainers(&pod.Spec, r.assumed)
		admission.Admit(pod)
		return pod
	}
	r.stated, r.admitted = podOf(w.template, snapshot.NewStore()), podOf(w.template, admission)
	if w.previous != nil && len(w.previous.Spec.Containers) > 0 {
		r.previous = podOf(w.previous, admission)
	}
	if w.set != nil {
		for _, claim := range w.set.Spec.VolumeClaimTemplates {
			r.claims = append(r.claims, claim.Name)
		}
	}
	return r
}

// apply gives a pod whatever the revision changes, and names that. The rest of the pod stays.
func (r *revision) apply(pod *corev1.Pod) (changes []string) {
	was := cmp.Or(r.previous, pod)
	changes = r.applyContainers(pod, was)
	for _, part := range []struct {
		name  string
		apply func(pod, was *corev1.Pod) bool
	}{
		{"node selectors", r.applyNodeSelector}, {"affinity", r.applyAffinity}, {"tolerations", r.applyTolerations},
		{"topology spread", r.applySpread}, {"labels", r.applyLabels}, {"annotations", r.applyAnnotations},
		{"volumes", r.applyVolumes}, {"resource claims", r.applyResourceClaims}, {"priority", r.applyPriority}, {"runtime", r.applyRuntime},
	} {
		if part.apply(pod, was) {
			changes = append(changes, part.name)
		}
	}
	if len(changes) > 0 {
		unmergeLabelKeys(&pod.Spec)
		r.admission.Admit(pod)
	}
	return changes
}

// hasUnknownRuntime reports whether a RuntimeClass that the input lacks may have given a pod selectors and tolerations.
func (r *revision) hasUnknownRuntime() bool {
	stated, admitted := &r.stated.Spec, &r.admitted.Spec
	return r.previous == nil && stated.RuntimeClassName != nil &&
		len(stated.NodeSelector) == len(admitted.NodeSelector) && len(stated.Tolerations) == len(admitted.Tolerations)
}

func (r *revision) applyNodeSelector(pod, was *corev1.Pod) bool {
	has, want := was.Spec.NodeSelector, r.admitted.Spec.NodeSelector
	if maps.Equal(has, want) || r.hasUnknownRuntime() && includes(has, want) {
		return false
	}
	pod.Spec.NodeSelector = edited(pod.Spec.NodeSelector, has, want)
	return true
}

func (r *revision) applyAnnotations(pod, was *corev1.Pod) bool {
	read := func(all map[string]string) map[string]string {
		all = maps.Clone(all)
		maps.DeleteFunc(all, func(key, _ string) bool {
			return key != karpv1.AnnotationDoNotDisrupt && key != karpv1.AnnotationDisruptionCost &&
				key != dovetail.AnnotationSurge && key != dovetail.AnnotationEvictionCost
		})
		return all
	}
	has, want := read(was.Annotations), read(r.stated.Annotations)
	if maps.Equal(has, want) {
		return false
	}
	pod.Annotations = edited(pod.Annotations, has, want)
	return true
}

// applyLabels removes only what the previous template had, since controllers and webhooks add labels.
func (r *revision) applyLabels(pod, was *corev1.Pod) bool {
	has, want := was.Labels, r.stated.Labels
	if includes(has, want) && (r.previous == nil || len(has) == len(want)) {
		return false
	}
	if r.previous == nil {
		has = nil
	}
	pod.Labels = edited(pod.Labels, has, want)
	return true
}

func includes(all, some map[string]string) bool {
	for key, value := range some {
		if own, ok := all[key]; !ok || own != value {
			return false
		}
	}
	return true
}

// edited returns a copy of a map without the keys of one map and with the entries of another.
func edited(original, without, with map[string]string) map[string]string {
	result := map[string]string{}
	for key, value := range original {
		if _, gone := without[key]; !gone {
			result[key] = value
		}
	}
	maps.Copy(result, with)
	return result
}

func (r *revision) applyTolerations(pod, was *corev1.Pod) bool {
	lacks := func(list []corev1.Toleration, t corev1.Toleration) bool {
		return !slices.ContainsFunc(list, func(other corev1.Toleration) bool {
			return other.Key == t.Key && other.Value == t.Value && other.Effect == t.Effect &&
				(other.Operator == corev1.TolerationOpExists) == (t.Operator == corev1.TolerationOpExists)
		})
	}
	// Kubernetes adds these for the nodes' conditions, and EKS those for a pod's network interface.
	automatic := func(t corev1.Toleration) bool {
		return hasAnyPrefix(t.Key, "node.kubernetes.io/", injectedResources) || snapshot.IsReservation(t)
	}
	removed := func(t corev1.Toleration) bool {
		return !lacks(was.Spec.Tolerations, t) && lacks(r.admitted.Spec.Tolerations, t) && !automatic(t) && !r.hasUnknownRuntime()
	}
	// Only some clusters add a toleration for each device that a pod requests.
	added := func(t corev1.Toleration) bool {
		forDevice := slices.ContainsFunc(r.stated.Spec.Containers, func(c corev1.Container) bool {
			_, ok := c.Resources.Requests[corev1.ResourceName(t.Key)]
			return ok
		})
		return lacks(was.Spec.Tolerations, t) && !forDevice
	}
	if !slices.ContainsFunc(was.Spec.Tolerations, removed) && !slices.ContainsFunc(r.stated.Spec.Tolerations, added) {
		return false
	}
	kept := slices.DeleteFunc(slices.Clone(pod.Spec.Tolerations), removed)
	for _, t := range r.admitted.Spec.Tolerations {
		if lacks(kept, t) {
			kept = append(kept, t)
		}
	}
	pod.Spec.Tolerations = kept
	return true
}

func (r *revision) applyAffinity(pod, was *corev1.Pod) bool {
	has, want := placementOf(was).Affinity, placementOf(r.stated).Affinity
	if isTiedToNode(pod) {
		// A daemon's node affinity names its node, whatever the template's is.
		has.NodeAffinity = placementOf(pod).Affinity.NodeAffinity
		want.NodeAffinity = has.NodeAffinity
	}
	if equality.Semantic.DeepEqual(has, want) {
		return false
	}
	pod.Spec.Affinity = want
	return true
}

func (r *revision) applySpread(pod, was *corev1.Pod) bool {
	want := placementOf(r.stated).TopologySpreadConstraints
	if equality.Semantic.DeepEqual(placementOf(was).TopologySpreadConstraints, want) {
		return false
	}
	pod.Spec.TopologySpreadConstraints = want
	return true
}

// placementOf returns a copy of a pod's affinity and topology spread, in a form in which equal rules are equal.
func placementOf(pod *corev1.Pod) *corev1.PodSpec {
	spec := (&corev1.PodSpec{Affinity: pod.Spec.Affinity, TopologySpreadConstraints: pod.Spec.TopologySpreadConstraints}).DeepCopy()
	a := ptr.Deref(spec.Affinity, corev1.Affinity{})
	spec.Affinity = &corev1.Affinity{
		NodeAffinity:    cmp.Or(a.NodeAffinity, &corev1.NodeAffinity{}),
		PodAffinity:     cmp.Or(a.PodAffinity, &corev1.PodAffinity{}),
		PodAntiAffinity: cmp.Or(a.PodAntiAffinity, &corev1.PodAntiAffinity{}),
	}
	unmergeLabelKeys(spec)
	return spec
}

// unmergeLabelKeys takes out of a pod's selectors what the API server put in for matchLabelKeys and mismatchLabelKeys.
func unmergeLabelKeys(spec *corev1.PodSpec) {
	unmerge := func(selector *metav1.LabelSelector, keys []string) {
		if selector != nil {
			selector.MatchExpressions = slices.DeleteFunc(selector.MatchExpressions, func(e metav1.LabelSelectorRequirement) bool { return slices.Contains(keys, e.Key) })
		}
	}
	for _, constraint := range spec.TopologySpreadConstraints {
		unmerge(constraint.LabelSelector, constraint.MatchLabelKeys)
	}
	affinity := ptr.Deref(spec.Affinity, corev1.Affinity{})
	with, against := ptr.Deref(affinity.PodAffinity, corev1.PodAffinity{}), ptr.Deref(affinity.PodAntiAffinity, corev1.PodAntiAffinity{})
	terms := slices.Concat(with.RequiredDuringSchedulingIgnoredDuringExecution, against.RequiredDuringSchedulingIgnoredDuringExecution)
	for _, weighted := range slices.Concat(with.PreferredDuringSchedulingIgnoredDuringExecution, against.PreferredDuringSchedulingIgnoredDuringExecution) {
		terms = append(terms, weighted.PodAffinityTerm)
	}
	for _, term := range terms {
		unmerge(term.LabelSelector, slices.Concat(term.MatchLabelKeys, term.MismatchLabelKeys))
	}
}

// applyVolumes compares the volumes that have claims, but for a StatefulSet's own, which cannot be changed.
func (r *revision) applyVolumes(pod, was *corev1.Pod) bool {
	compared := func(v corev1.Volume) bool {
		return v.Ephemeral != nil || v.PersistentVolumeClaim != nil && !slices.Contains(r.claims, v.Name) && !strings.HasSuffix(v.PersistentVolumeClaim.ClaimName, "-"+pod.Name)
	}
	claimsOf := func(of *corev1.Pod) map[string]string {
		claims := map[string]string{}
		for _, v := range of.Spec.Volumes {
			if compared(v) {
				claims[v.Name] = ptr.Deref(v.PersistentVolumeClaim, corev1.PersistentVolumeClaimVolumeSource{}).ClaimName
			}
		}
		return claims
	}
	has, want := claimsOf(was), claimsOf(r.stated)
	if includes(has, want) && (r.previous == nil || len(has) == len(want)) {
		return false
	}
	pod.Spec.Volumes = slices.DeleteFunc(pod.Spec.Volumes, compared)
	for _, v := range r.stated.Spec.Volumes {
		if compared(v) {
			pod.Spec.Volumes = append(pod.Spec.Volumes, *v.DeepCopy())
		}
	}
	return true
}

func (r *revision) applyResourceClaims(pod, was *corev1.Pod) bool {
	want := r.stated.Spec.ResourceClaims
	if equality.Semantic.DeepEqual(was.Spec.ResourceClaims, want) {
		return false
	}
	pod.Spec.ResourceClaims = slices.Clone(want)
	return true
}

// applyPriority allows for the default class, whose name a cluster gives to a pod that names none.
func (r *revision) applyPriority(pod, was *corev1.Pod) bool {
	want := r.stated.Spec.PriorityClassName
	if want == was.Spec.PriorityClassName || want == "" && r.previous == nil {
		return false
	}
	pod.Spec.PriorityClassName, pod.Spec.Priority, pod.Spec.PreemptionPolicy = want, nil, nil
	return true
}

func (r *revision) applyRuntime(pod, was *corev1.Pod) bool {
	want := &r.stated.Spec
	if ptr.Equal(want.RuntimeClassName, was.Spec.RuntimeClassName) && want.HostNetwork == was.Spec.HostNetwork {
		return false
	}
	pod.Spec.RuntimeClassName, pod.Spec.HostNetwork, pod.Spec.Overhead = want.RuntimeClassName, want.HostNetwork, nil
	return true
}

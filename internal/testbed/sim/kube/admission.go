package kube

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	resourcehelper "k8s.io/component-helpers/resource"
)

// defaultTolerationSeconds is how long a pod stays on a node that is not ready or unreachable.
const defaultTolerationSeconds = 300

// builtInPriorityClasses are those that the API server creates itself.
var builtInPriorityClasses = map[string]*schedulingv1.PriorityClass{
	"system-cluster-critical": {Value: 2_000_000_000},
	"system-node-critical":    {Value: 2_000_001_000},
}

// admit gives a new pod the API's defaults and runs the admission plugins that
// bear on scheduling. The error says why they reject the pod. Of a LimitRange it
// applies the defaults, and does not enforce the bounds. A second call changes nothing.
func (c *Cluster) admit(p *corev1.Pod) error {
	p.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"}
	// Only admission sets a priority, so such a pod is a saved cluster's, whose classes may be missing here.
	admittedBefore := p.Spec.Priority != nil
	setPodDefaults(p)
	c.applyLimitRanges(p)
	priorityErr := c.applyPriorityClass(&p.Spec)
	addDefaultTolerations(&p.Spec)
	tolerateExtendedResources(&p.Spec)
	runtimeErr := c.applyRuntimeClass(&p.Spec)
	if admittedBefore {
		return nil
	}
	return cmp.Or(priorityErr, runtimeErr)
}

// admitFor admits a controller's pod, and reports whether it may be created.
func (c *Cluster) admitFor(owner Object, p *corev1.Pod) bool {
	err := c.admit(p)
	if err != nil {
		c.anyRejected = true
		c.Record(owner, kindOf(owner), "FailedCreate", err.Error())
		c.Warn(fmt.Sprintf("%s %s cannot create pods: %v", kindOf(owner), nameOf(owner), err))
	}
	return err == nil
}

// syncRejected has every controller try again, after a change that may let admission accept its pods.
func (c *Cluster) syncRejected() {
	c.anyRejected = false
	for _, kind := range []string{"Deployment", "ReplicaSet", "StatefulSet", "Job"} {
		for _, object := range List[Object](c, kind) {
			if w := c.workloads[object]; w != nil {
				w.sync.In(0)
			}
		}
	}
	for _, n := range List[*corev1.Node](c, "Node") {
		c.nodes[n.Name].sync.In(0)
	}
}

// containerResources lists the resources of a pod's init containers and containers.
func containerResources(spec *corev1.PodSpec) []*corev1.ResourceRequirements {
	var all []*corev1.ResourceRequirements
	for i := range spec.InitContainers {
		all = append(all, &spec.InitContainers[i].Resources)
	}
	for i := range spec.Containers {
		all = append(all, &spec.Containers[i].Resources)
	}
	return all
}

// mergeResources returns the resources of all the lists. The first list that has one gives its amount.
func mergeResources(lists ...corev1.ResourceList) corev1.ResourceList {
	merged := corev1.ResourceList{}
	for _, list := range slices.Backward(lists) {
		maps.Copy(merged, list)
	}
	if len(merged) == 0 {
		return nil
	}
	return merged
}

// setPodDefaults takes a missing request from its limit. At the level of the pod,
// the containers' total of CPU or memory comes before the limit.
func setPodDefaults(p *corev1.Pod) {
	spec := &p.Spec
	spec.SchedulerName = cmp.Or(spec.SchedulerName, corev1.DefaultSchedulerName)
	spec.TerminationGracePeriodSeconds = cmp.Or(spec.TerminationGracePeriodSeconds, new(int64(corev1.DefaultTerminationGracePeriodSeconds)))
	for _, r := range containerResources(spec) {
		r.Requests = mergeResources(r.Requests, r.Limits)
	}
	if r := spec.Resources; r != nil && len(r.Limits) > 0 {
		total := resourcehelper.AggregateContainerRequests(p, resourcehelper.PodResourcesOptions{})
		for name := range total {
			if name != corev1.ResourceCPU && name != corev1.ResourceMemory {
				delete(total, name)
			}
		}
		r.Requests = mergeResources(r.Requests, total, r.Limits)
	}
}

// applyLimitRanges is the LimitRanger plugin. The API completes a LimitRange
// itself: its default limit from its max, and its default request from that limit or else its min.
func (c *Cluster) applyLimitRanges(p *corev1.Pod) {
	for _, limitRange := range List[*corev1.LimitRange](c, "LimitRange") {
		for _, item := range limitRange.Spec.Limits {
			if limitRange.Namespace != p.Namespace || item.Type != corev1.LimitTypeContainer {
				continue
			}
			limits := mergeResources(item.Default, item.Max)
			for _, r := range containerResources(&p.Spec) {
				r.Requests, r.Limits = mergeResources(r.Requests, item.DefaultRequest, limits, item.Min), mergeResources(r.Limits, limits)
			}
		}
	}
}

// applyPriorityClass is the Priority plugin. Of several global defaults, the lowest serves.
func (c *Cluster) applyPriorityClass(spec *corev1.PodSpec) error {
	if spec.Priority != nil {
		return nil
	}
	name := spec.PriorityClassName
	class := cmp.Or(Get[*schedulingv1.PriorityClass](c, "PriorityClass", "", name), builtInPriorityClasses[name])
	if name != "" && class == nil {
		return fmt.Errorf("there is no PriorityClass %q", name)
	}
	if name == "" {
		for _, candidate := range List[*schedulingv1.PriorityClass](c, "PriorityClass") {
			if candidate.GlobalDefault && (class == nil || candidate.Value < class.Value) {
				class, spec.PriorityClassName = candidate, candidate.Name
			}
		}
	}
	class = cmp.Or(class, &schedulingv1.PriorityClass{})
	policy := *cmp.Or(class.PreemptionPolicy, new(corev1.PreemptLowerPriority))
	if spec.PreemptionPolicy != nil && *spec.PreemptionPolicy != policy {
		return fmt.Errorf("spec.preemptionPolicy is %s, and must be left out or be the PriorityClass's %s", *spec.PreemptionPolicy, policy)
	}
	spec.Priority, spec.PreemptionPolicy = new(class.Value), &policy
	return nil
}

// addDefaultTolerations is the DefaultTolerationSeconds plugin.
func addDefaultTolerations(spec *corev1.PodSpec) {
	for _, key := range []string{corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable} {
		if !slices.ContainsFunc(spec.Tolerations, func(t corev1.Toleration) bool {
			return (t.Key == key || t.Key == "") && (t.Effect == corev1.TaintEffectNoExecute || t.Effect == "")
		}) {
			toleration := tolerationFor(key, corev1.TaintEffectNoExecute)
			toleration.TolerationSeconds = new(int64(defaultTolerationSeconds))
			spec.Tolerations = append(spec.Tolerations, toleration)
		}
	}
}

// tolerateExtendedResources is the ExtendedResourceToleration plugin, which EKS enables.
func tolerateExtendedResources(spec *corev1.PodSpec) {
	for _, r := range containerResources(spec) {
		for _, name := range slices.Sorted(maps.Keys(r.Requests)) {
			if key := string(name); strings.Contains(key, "/") && !strings.Contains(key, corev1.ResourceDefaultNamespacePrefix) {
				setToleration(spec, tolerationFor(key, corev1.TaintEffectNoSchedule))
			}
		}
	}
}

// applyRuntimeClass is the RuntimeClass plugin.
func (c *Cluster) applyRuntimeClass(spec *corev1.PodSpec) error {
	if spec.RuntimeClassName == nil {
		return nil
	}
	class := Get[*nodev1.RuntimeClass](c, "RuntimeClass", "", *spec.RuntimeClassName)
	if class == nil {
		return fmt.Errorf("there is no RuntimeClass %q", *spec.RuntimeClassName)
	}
	if class.Overhead != nil {
		spec.Overhead = class.Overhead.PodFixed.DeepCopy()
	}
	if class.Scheduling == nil {
		return nil
	}
	if labels.Conflicts(spec.NodeSelector, class.Scheduling.NodeSelector) {
		return fmt.Errorf("spec.nodeSelector conflicts with that of RuntimeClass %q", class.Name)
	}
	spec.NodeSelector = labels.Merge(spec.NodeSelector, class.Scheduling.NodeSelector)
	for _, toleration := range class.Scheduling.Tolerations {
		setToleration(spec, toleration)
	}
	return nil
}

func tolerationFor(key string, effect corev1.TaintEffect) corev1.Toleration {
	return corev1.Toleration{Key: key, Operator: corev1.TolerationOpExists, Effect: effect}
}

// setToleration adds a toleration, or replaces one that differs only in its seconds.
func setToleration(spec *corev1.PodSpec, toleration corev1.Toleration) {
	if i := slices.IndexFunc(spec.Tolerations, func(t corev1.Toleration) bool { return t.MatchToleration(&toleration) }); i >= 0 {
		spec.Tolerations[i] = toleration
	} else {
		spec.Tolerations = append(spec.Tolerations, toleration)
	}
}

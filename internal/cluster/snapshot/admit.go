package snapshot

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	resourcehelper "k8s.io/component-helpers/resource"
	"k8s.io/utils/ptr"
)

// systemPriorities holds the two priority classes that every cluster has.
var systemPriorities = map[string]int32{
	"system-cluster-critical": 2_000_000_000,
	"system-node-critical":    2_000_001_000,
}

// admission holds the objects by which the API server changes a new pod.
type admission struct {
	// defaultRequests is by namespace and then LimitRange name.
	defaultRequests map[string]map[string]corev1.ResourceList
	runtimes        map[string]*runtimeRecord
	priorities      map[string]*priorityRecord
}

type runtimeRecord struct {
	overhead   corev1.ResourceList
	scheduling nodev1.Scheduling
}

type priorityRecord struct {
	value     int32
	isDefault bool
	// preemption is nil for the default policy.
	preemption *corev1.PreemptionPolicy
}

// Admit changes a pod made from a template as the API server would, in what
// affects scheduling: limits stand in for missing requests, and LimitRanges,
// its RuntimeClass and its PriorityClass apply. As on EKS, it tolerates the taints
// named after the extended resources that it requests. Admitting twice changes nothing.
func (s *Store) Admit(pod *corev1.Pod) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.admission.admit(pod)
}

func (a *admission) admit(pod *corev1.Pod) {
	spec := &pod.Spec
	fillContainers(spec, func(c *corev1.Container) corev1.ResourceList { return c.Resources.Limits })
	if spec.Resources != nil {
		// A pod-level limit is the request only where no container makes one.
		limits := maps.Clone(spec.Resources.Limits)
		for name := range resourcehelper.AggregateContainerRequests(pod, resourcehelper.PodResourcesOptions{}) {
			if name == corev1.ResourceCPU || name == corev1.ResourceMemory {
				delete(limits, name)
			}
		}
		fill(&spec.Resources.Requests, limits)
	}
	ranges := a.defaultRequests[pod.Namespace]
	for _, name := range slices.Sorted(maps.Keys(ranges)) {
		fillContainers(spec, func(*corev1.Container) corev1.ResourceList { return ranges[name] })
	}
	if runtime := a.runtimes[ptr.Deref(spec.RuntimeClassName, "")]; runtime != nil {
		fill(&spec.Overhead, runtime.overhead)
		spec.NodeSelector = merged(runtime.scheduling.NodeSelector, spec.NodeSelector)
		spec.Tolerations = withTolerations(spec.Tolerations, runtime.scheduling.Tolerations...)
	}
	for _, name := range slices.Sorted(maps.Keys(resourcehelper.AggregateContainerRequests(pod, resourcehelper.PodResourcesOptions{}))) {
		if isExtended(name) {
			spec.Tolerations = withTolerations(spec.Tolerations,
				corev1.Toleration{Key: string(name), Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoSchedule})
		}
	}
	if spec.Priority == nil {
		class := a.priorityClass(spec.PriorityClassName)
		spec.Priority, spec.PreemptionPolicy = new(class.value), cmp.Or(spec.PreemptionPolicy, class.preemption)
	}
}

// priorityClass returns the named class, or else the default one of the lowest value.
func (a *admission) priorityClass(name string) priorityRecord {
	if p := a.priorities[name]; p != nil {
		return *p
	}
	if name != "" {
		return priorityRecord{value: systemPriorities[name]}
	}
	var lowest priorityRecord
	for _, name := range slices.Sorted(maps.Keys(a.priorities)) {
		if p := a.priorities[name]; p.isDefault && (!lowest.isDefault || p.value < lowest.value) {
			lowest = *p
		}
	}
	return lowest
}

func fillContainers(spec *corev1.PodSpec, defaults func(*corev1.Container) corev1.ResourceList) {
	for _, containers := range [][]corev1.Container{spec.InitContainers, spec.Containers} {
		for i := range containers {
			fill(&containers[i].Resources.Requests, defaults(&containers[i]))
		}
	}
}

// fill gives list the entries of defaults that it lacks.
func fill(list *corev1.ResourceList, defaults corev1.ResourceList) {
	for name, quantity := range defaults {
		if _, ok := (*list)[name]; ok {
			continue
		}
		if *list == nil {
			*list = corev1.ResourceList{}
		}
		(*list)[name] = quantity.DeepCopy()
	}
}

func withTolerations(list []corev1.Toleration, more ...corev1.Toleration) []corev1.Toleration {
	for _, t := range more {
		if !slices.ContainsFunc(list, func(have corev1.Toleration) bool { return have.MatchToleration(&t) }) {
			list = append(list, t)
		}
	}
	return list
}

// SetLimitRange adds or updates a LimitRange.
func (s *Store) SetLimitRange(limits *corev1.LimitRange) {
	var requests corev1.ResourceList
	for _, item := range limits.Spec.Limits {
		if item.Type == corev1.LimitTypeContainer {
			// The API server defaults the request from the others, in this order.
			for _, list := range []corev1.ResourceList{item.DefaultRequest, item.Default, item.Max, item.Min} {
				fill(&requests, list)
			}
		}
	}
	s.set(kindLimitRange, limits, func(k key) {
		if s.admission.defaultRequests[k.namespace] == nil {
			s.admission.defaultRequests[k.namespace] = map[string]corev1.ResourceList{}
		}
		s.admission.defaultRequests[k.namespace][k.name] = requests
		s.admissionChanged()
	})
}

// DeleteLimitRange removes a LimitRange.
func (s *Store) DeleteLimitRange(limits *corev1.LimitRange) {
	s.delete(kindLimitRange, limits, func(k key) {
		delete(s.admission.defaultRequests[k.namespace], k.name)
		if len(s.admission.defaultRequests[k.namespace]) == 0 {
			delete(s.admission.defaultRequests, k.namespace)
		}
		s.admissionChanged()
	})
}

// SetRuntimeClass adds or updates a RuntimeClass.
func (s *Store) SetRuntimeClass(class *nodev1.RuntimeClass) {
	record := &runtimeRecord{
		overhead:   cmp.Or(class.Overhead, &nodev1.Overhead{}).PodFixed.DeepCopy(),
		scheduling: *cmp.Or(class.Scheduling, &nodev1.Scheduling{}).DeepCopy(),
	}
	s.set(kindRuntimeClass, class, func(k key) {
		s.admission.runtimes[k.name] = record
		s.admissionChanged()
	})
}

// DeleteRuntimeClass removes a RuntimeClass.
func (s *Store) DeleteRuntimeClass(class *nodev1.RuntimeClass) {
	s.delete(kindRuntimeClass, class, func(k key) {
		delete(s.admission.runtimes, k.name)
		s.admissionChanged()
	})
}

// SetPriorityClass adds or updates a PriorityClass.
func (s *Store) SetPriorityClass(class *schedulingv1.PriorityClass) {
	s.set(kindPriorityClass, class, func(k key) {
		record := &priorityRecord{value: class.Value, isDefault: class.GlobalDefault}
		if class.PreemptionPolicy != nil {
			record.preemption = new(*class.PreemptionPolicy)
		}
		s.admission.priorities[k.name] = record
		s.admissionChanged()
	})
}

// DeletePriorityClass removes a PriorityClass.
func (s *Store) DeletePriorityClass(class *schedulingv1.PriorityClass) {
	s.delete(kindPriorityClass, class, func(k key) {
		delete(s.admission.priorities, k.name)
		s.admissionChanged()
	})
}

func (s *Store) admissionChanged() {
	for workload := range s.daemonSets {
		s.stale.daemonSets.add(workload)
	}
}

package cluster

import (
	"cmp"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/cache"
	"k8s.io/utils/ptr"

	"github.com/dovetail-autoscaler/dovetail/internal/frontend/record"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/scenario"
)

// Observe returns Kubernetes's part of an observation. The nodes alone know
// which pods are stuck.
func (c *Cluster) Observe(stuck func(types.UID) bool) *scenario.Observation {
	o := &scenario.Observation{Replicas: c.replicas()}
	o.NodeUse = func() []record.NodeUse {
		return scenario.MeasureNodes(cached[*corev1.Node](c, "Node"), cached[*corev1.Pod](c, "Pod"))
	}
	ready := map[string]bool{}
	for _, node := range cached[*corev1.Node](c, "Node") {
		seen := scenario.NodeOf(node)
		o.Nodes, ready[node.Name] = append(o.Nodes, seen), seen.Ready
	}
	for _, pod := range cached[*corev1.Pod](c, "Pod") {
		// The DaemonSet controller is slow to delete the pod of a node that has gone.
		if _, exists := ready[awaitedNode(pod)]; exists {
			o.PendingDaemons++
		}
		if !isLiveWorkload(pod) {
			continue
		}
		seen := scenario.Pod{UID: string(pod.UID), Workload: scenario.WorkloadOf(pod), Node: pod.Spec.NodeName, Phase: scenario.Starting}
		switch {
		case seen.Node == "":
			seen.Phase = scenario.Pending
		case ready[seen.Node] && PodReady(pod):
			seen.Phase = scenario.Running
		case stuck(pod.UID):
			seen.Phase = scenario.Stuck
		}
		o.Pods = append(o.Pods, seen)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	o.Departures, o.Events, c.departures, c.events = c.departures, c.events, nil, nil
	// NodeClaims are read after the departures, so that they show the reason for each.
	o.Claims = c.claims.read(cached[*unstructured.Unstructured](c, "NodeClaim"), scenario.ClaimOf)
	o.SetPools(c.pools.read(cached[*unstructured.Unstructured](c, "NodePool"), scenario.PoolOf))
	return o
}

// A decodeCache remembers what an observation shows of each version of an untyped object.
type decodeCache[Typed, Seen any] map[*unstructured.Unstructured]Seen

// read returns what is shown of the objects, in order of name, and forgets all others.
func (d *decodeCache[Typed, Seen]) read(objects []*unstructured.Unstructured, show func(*Typed) Seen) []Seen {
	slices.SortFunc(objects, func(a, b *unstructured.Unstructured) int { return cmp.Compare(a.GetName(), b.GetName()) })
	list, current := make([]Seen, len(objects)), make(decodeCache[Typed, Seen], len(objects))
	for i, object := range objects {
		seen, known := (*d)[object]
		if !known {
			var decoded Typed
			_ = runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &decoded) // The API server has checked its fields' types.
			seen = show(&decoded)
		}
		list[i], current[object] = seen, seen
	}
	*d = current
	return list
}

// followChanges collects what an observation could miss by looking too late.
func (c *Cluster) followChanges() error {
	for kind, note := range map[string]func(any){"Pod": c.noteDeparture, "Event": c.noteEvent} {
		_, err := c.caches[kind].AddEventHandler(cache.ResourceEventHandlerDetailedFuncs{
			AddFunc: func(object any, beforeOurTime bool) {
				if !beforeOurTime {
					note(object)
				}
			},
			UpdateFunc: func(_, object any) { note(object) },
			DeleteFunc: note,
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// noteDeparture relies on the condition that Kubernetes puts on a pod before it
// evicts, preempts or collects it.
func (c *Cluster) noteDeparture(object any) {
	pod, ok := object.(*corev1.Pod)
	if !ok || scenario.FollowsNode(pod) {
		return
	}
	target := podCondition(pod, corev1.DisruptionTarget)
	if target.Status != corev1.ConditionTrue {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.departed[pod.UID] {
		return
	}
	cause := scenario.Lost
	if c.drained[pod.UID] {
		cause = scenario.Drained
	} else if target.Reason == "EvictionByEvictionAPI" {
		cause = scenario.Evicted
	}
	c.departed[pod.UID] = true
	c.departures = append(c.departures, scenario.Departure{UID: string(pod.UID), Workload: scenario.WorkloadOf(pod), Cause: cause})
}

func (c *Cluster) noteEvent(object any) {
	if event, ok := object.(*corev1.Event); ok {
		c.mu.Lock()
		defer c.mu.Unlock()
		about := event.InvolvedObject
		c.events = append(c.events, scenario.Event{Kind: about.Kind, Name: about.Name, UID: string(about.UID), Reason: event.Reason, Message: event.Message})
	}
}

func (c *Cluster) replicas() map[scenario.Workload]int {
	counts := map[scenario.Workload]int{}
	add := func(kind string, object metav1.Object, n int32) {
		if object.GetDeletionTimestamp() == nil {
			counts[scenario.Workload{Kind: kind, Name: object.GetNamespace() + "/" + object.GetName()}] = int(n)
		}
	}
	for _, d := range cached[*appsv1.Deployment](c, "Deployment") {
		add("Deployment", d, ptr.Deref(d.Spec.Replicas, 1))
	}
	for _, s := range cached[*appsv1.StatefulSet](c, "StatefulSet") {
		add("StatefulSet", s, ptr.Deref(s.Spec.Replicas, 1))
	}
	for _, job := range cached[*batchv1.Job](c, "Job") {
		if parallelism := ptr.Deref(job.Spec.Parallelism, 1); !ptr.Deref(job.Spec.Suspend, false) {
			add("Job", job, min(parallelism, ptr.Deref(job.Spec.Completions, parallelism)))
		}
	}
	return counts
}

// awaitedNode returns the node that a daemon's unbound pod is tied to, or "".
func awaitedNode(pod *corev1.Pod) string {
	if !scenario.FollowsNode(pod) || pod.Spec.NodeName != "" || pod.Spec.Affinity == nil || pod.Spec.Affinity.NodeAffinity == nil {
		return ""
	}
	for _, term := range ptr.Deref(pod.Spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution, corev1.NodeSelector{}).NodeSelectorTerms {
		for _, field := range term.MatchFields {
			if len(field.Values) == 1 {
				return field.Values[0]
			}
		}
	}
	return ""
}

func isLiveWorkload(pod *corev1.Pod) bool {
	return !scenario.FollowsNode(pod) && pod.DeletionTimestamp == nil && !PodEnded(pod)
}

// PodEnded reports whether a pod has succeeded or failed.
func PodEnded(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

// PodReady reports whether a pod's Ready condition is true.
func PodReady(pod *corev1.Pod) bool {
	return podCondition(pod, corev1.PodReady).Status == corev1.ConditionTrue
}

func podCondition(pod *corev1.Pod, kind corev1.PodConditionType) corev1.PodCondition {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == kind {
			return condition
		}
	}
	return corev1.PodCondition{}
}

// NodeReadiness returns the status of a node's Ready condition.
func NodeReadiness(node *corev1.Node) corev1.ConditionStatus {
	for _, condition := range node.Status.Conditions {
		if condition.Type == corev1.NodeReady {
			return condition.Status
		}
	}
	return corev1.ConditionUnknown
}

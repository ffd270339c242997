package snapshot

import (
	"cmp"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

// labelTemplateGeneration repeats, on a daemon's pod, the DaemonSet's
// [appsv1.DeprecatedTemplateGeneration] at the time that the pod was made.
const labelTemplateGeneration = "pod-template-generation"

// A templateID identifies one revision of a DaemonSet's pod template.
type templateID struct {
	owner      types.UID
	generation string
}

// made reports whether a pod is of this revision. A DaemonSet from a file may
// not tell its UID or generation.
func (t templateID) made(pod templateID) bool {
	return (t.owner == "" || t.owner == pod.owner) && (t.generation == "" || t.generation == pod.generation)
}

type daemonSetRecord struct {
	id templateID
	// pod is what the controller would submit, before admission.
	pod          *corev1.Pod
	deviceDriver string
}

// SetDaemonSet adds or updates a DaemonSet.
func (s *Store) SetDaemonSet(ds *appsv1.DaemonSet) {
	var record *daemonSetRecord
	if ds.DeletionTimestamp == nil {
		record = &daemonSetRecord{templateID{ds.UID, ds.Annotations[appsv1.DeprecatedTemplateGeneration]}, DaemonPod(ds), DeviceDriverOf(ds)}
	}
	s.set(kindDaemonSet, ds, func(k key) { s.putDaemonSet(k, record) })
}

// DeleteDaemonSet removes a DaemonSet.
func (s *Store) DeleteDaemonSet(ds *appsv1.DaemonSet) {
	s.delete(kindDaemonSet, ds, func(k key) { s.putDaemonSet(k, nil) })
}

func (s *Store) putDaemonSet(k key, record *daemonSetRecord) {
	if workload := k.namespace + "/" + k.name; assign(s.daemonSets, workload, record) {
		s.stale.daemonSets.add(workload)
		s.stale.subnets = true // it may be a CNI's
	}
}

// DaemonPod returns the pod that the DaemonSet controller would submit, before
// it is named, tied to a node and admitted.
func DaemonPod(ds *appsv1.DaemonSet) *corev1.Pod {
	template := ds.Spec.Template.DeepCopy()
	pod := &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
	pod.Namespace = ds.Namespace
	pod.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(ds, appsv1.SchemeGroupVersion.WithKind("DaemonSet"))}
	if generation := ds.Annotations[appsv1.DeprecatedTemplateGeneration]; generation != "" {
		pod.Labels = merged(pod.Labels, map[string]string{labelTemplateGeneration: generation})
	}
	tolerate := func(effect corev1.TaintEffect, taints ...string) {
		for _, taint := range taints {
			pod.Spec.Tolerations = withTolerations(pod.Spec.Tolerations,
				corev1.Toleration{Key: taint, Operator: corev1.TolerationOpExists, Effect: effect})
		}
	}
	tolerate(corev1.TaintEffectNoExecute, corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable)
	tolerate(corev1.TaintEffectNoSchedule,
		corev1.TaintNodeDiskPressure, corev1.TaintNodeMemoryPressure, corev1.TaintNodePIDPressure, corev1.TaintNodeUnschedulable)
	if pod.Spec.HostNetwork {
		tolerate(corev1.TaintEffectNoSchedule, corev1.TaintNodeNetworkUnavailable)
	}
	return pod
}

// daemonNode returns the node that the DaemonSet controller has tied a pod to.
func daemonNode(spec *corev1.PodSpec) string {
	if a := spec.Affinity; a != nil && a.NodeAffinity != nil && a.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution != nil {
		return pinnedNode(nodeTermsOf(a.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution))
	}
	return ""
}

func daemonKey(d *model.Daemon) key { return key{d.Class, d.Spec.Workload} }

func (s *Store) refreshDaemons() {
	for workload := range s.stale.daemonSets {
		var daemon *model.Daemon
		if ds := s.daemonSets[workload]; ds != nil {
			daemon = &model.Daemon{Spec: s.daemonPodSpec(workload, ds), DeviceDriver: ds.deviceDriver}
		}
		s.markChanged(s.daemons.put(key{name: workload}, daemon))
	}
	clear(s.stale.daemonSets)
	if s.stale.staticPods {
		s.refreshStaticPods()
		s.stale.staticPods = false
	}
}

// daemonPodSpec prefers a real pod to the template, since only that shows what
// webhooks do.
func (s *Store) daemonPodSpec(workload string, ds *daemonSetRecord) *model.PodSpec {
	pod := ds.pod.DeepCopy()
	s.admission.admit(pod)
	podSpec := podSpecOf(pod)
	// The template's affinity stays whole, even if it names a single node.
	rules, _ := nodeRulesOf(&pod.Spec, model.OwnerNone)
	if pod.Spec.NodeName != "" {
		rules = append(rules, model.NodeRule{Terms: []model.NodeTerm{{requireIn(model.NodeNameKey, pod.Spec.NodeName)}}})
	}
	var newest *podRecord
	for record := range s.daemonPods[workload] {
		if ds.id.made(record.template) {
			newest = newer(newest, record)
		}
	}
	if newest != nil {
		requests := maps.Clone(newest.pod.Spec.Requests)
		if ds.id.generation == "" { // the template may have been edited since
			for name, amount := range podSpec.Requests {
				requests[name] = max(requests[name], amount)
			}
		}
		*podSpec = *newest.base
		podSpec.Requests = requests
		for _, rule := range newest.base.NodeRules {
			rules = withRule(rules, rule)
		}
	}
	if ds.deviceDriver == model.DriverNVIDIA {
		rules = withNVIDIANodes(rules)
	}
	podSpec.NodeRules = rules
	return withKey(podSpec)
}

func newer(a, b *podRecord) *podRecord {
	if a == nil || cmp.Or(a.pod.Created.Compare(b.pod.Created), a.key().compare(b.key())) < 0 {
		return b
	}
	return a
}

// refreshStaticPods expects on every node of a class the static pods seen on any.
func (s *Store) refreshStaticPods() {
	newest := map[key]*podRecord{}
	for record := range s.staticPods {
		if claim := s.claimOf(s.nodes[record.node]); claim != nil && claim.class != "" {
			k := key{claim.class, record.base.Workload}
			newest[k] = newer(newest[k], record)
		}
	}
	for _, daemon := range slices.Clone(s.daemons.list()) {
		if k := daemonKey(daemon); daemon.Class != "" && newest[k] == nil {
			s.markChanged(s.daemons.put(k, nil))
		}
	}
	for k, record := range newest {
		s.markChanged(s.daemons.put(k, &model.Daemon{Spec: record.base, Class: k.namespace}))
	}
}

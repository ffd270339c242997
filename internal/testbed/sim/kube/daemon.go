package kube

import (
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/dovetail-autoscaler/dovetail/internal/testbed/sim/scheduler"
)

// A daemon is one revision of a DaemonSet. A new one replaces every pod at once.
type daemon struct {
	object *appsv1.DaemonSet
	hash   string
	// admitted and info describe a new pod. They are stale once the cluster's admissionVersion differs.
	admitted         *corev1.Pod
	info             *scheduler.PodInfo
	admissionVersion int
	// rejected reports that admission rejects the pod.
	rejected bool
}

func (c *Cluster) daemonSetChanged(object *appsv1.DaemonSet) {
	hash := hashOf(&object.Spec.Template)
	i := slices.IndexFunc(c.daemons, func(d *daemon) bool { return d.object == object })
	if i >= 0 && c.daemons[i].hash == hash && c.Holds(object) {
		return
	}
	if i >= 0 || !metav1.HasAnnotation(object.ObjectMeta, appsv1.DeprecatedTemplateGeneration) {
		generation, _ := strconv.Atoi(object.Annotations[appsv1.DeprecatedTemplateGeneration]) // A new DaemonSet has none.
		metav1.SetMetaDataAnnotation(&object.ObjectMeta, appsv1.DeprecatedTemplateGeneration, strconv.Itoa(generation+1))
	}
	for _, object := range List[*corev1.Node](c, "Node") {
		n := c.nodes[object.Name]
		if n.sync.In(0); i >= 0 && n.daemons[c.daemons[i]] != nil {
			c.Delete(n.daemons[c.daemons[i]].Pod)
			delete(n.daemons, c.daemons[i])
		}
	}
	if i >= 0 {
		c.daemons = slices.Delete(c.daemons, i, i+1)
	}
	if c.Holds(object) {
		c.daemons = append(c.daemons, &daemon{object: object, hash: hash})
	}
}

func (c *Cluster) syncDaemons(n *node) {
	for _, d := range c.daemons {
		if d.admitted == nil || d.admissionVersion != c.admissionVersion {
			d.admitted, d.admissionVersion = daemonPod(d.object), c.admissionVersion
			d.rejected = !c.admitFor(d.object, d.admitted)
			d.info = c.newPodInfo(d.admitted, nil)
		}
		p, wanted := n.daemons[d], d.info.AllowsNode(n.Node)
		switch {
		case p == nil || p.gone:
			if wanted && !d.rejected && c.fitsQuotas(d.object, d.admitted, n.sync) {
				n.daemons[d] = c.createPod(pinnedToNode(d.admitted, n.Name), d.info.PinnedTo(n.Name), nil)
			}
		case !d.info.MatchesNodeAffinity(n.Node):
			c.Delete(p.Pod)
		}
	}
}

// daemonPod returns the pod that the DaemonSet controller submits, before it is pinned to a node.
func daemonPod(set *appsv1.DaemonSet) *corev1.Pod {
	p := podFromTemplate(&set.Spec.Template, set)
	metav1.SetMetaDataLabel(&p.ObjectMeta, "pod-template-generation", set.Annotations[appsv1.DeprecatedTemplateGeneration])
	added := []corev1.Toleration{
		tolerationFor(corev1.TaintNodeNotReady, corev1.TaintEffectNoExecute),
		tolerationFor(corev1.TaintNodeUnreachable, corev1.TaintEffectNoExecute),
		tolerationFor(corev1.TaintNodeDiskPressure, corev1.TaintEffectNoSchedule),
		tolerationFor(corev1.TaintNodeMemoryPressure, corev1.TaintEffectNoSchedule),
		tolerationFor(corev1.TaintNodePIDPressure, corev1.TaintEffectNoSchedule),
		tolerationFor(corev1.TaintNodeUnschedulable, corev1.TaintEffectNoSchedule),
	}
	if p.Spec.HostNetwork {
		added = append(added, tolerationFor(corev1.TaintNodeNetworkUnavailable, corev1.TaintEffectNoSchedule))
	}
	for _, toleration := range added {
		setToleration(&p.Spec, toleration)
	}
	return p
}

// pinnedToNode returns a daemon's pod for one node, whose name replaces the required node affinity.
func pinnedToNode(admitted *corev1.Pod, nodeName string) *corev1.Pod {
	p := new(*admitted)
	affinity := ptr.Deref(p.Spec.Affinity, corev1.Affinity{})
	nodes := ptr.Deref(affinity.NodeAffinity, corev1.NodeAffinity{})
	nodes.RequiredDuringSchedulingIgnoredDuringExecution = &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
		MatchFields: []corev1.NodeSelectorRequirement{{Key: metav1.ObjectNameField, Operator: corev1.NodeSelectorOpIn, Values: []string{nodeName}}},
	}}}
	affinity.NodeAffinity, p.Spec.Affinity = &nodes, &affinity
	return p
}

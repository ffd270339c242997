package kube

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/dovetail-autoscaler/dovetail/internal/cluster/snapshot"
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
}

func (c *Cluster) daemonSetChanged(object *appsv1.DaemonSet) {
	hash := hashOf(&object.Spec.Template)
	i := slices.IndexFunc(c.daemons, func(d *daemon) bool { return d.object == object })
	if i >= 0 && c.daemons[i].hash == hash && c.Holds(object) {
		return
	}
	for _, object := range List[*corev1.Node](c, "Node") {
		n := c.nodes[object.Name]
		if n.sync.In(0); i >= 0 && n.daemons[c.daemons[i]] != nil {
			c.Delete(n.daemons[c.daemons[i]].Pod)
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
			d.admitted, d.admissionVersion = snapshot.DaemonPod(d.object), c.admissionVersion
			d.admitted.GenerateName = d.object.Name + "-"
			c.admitPod(d.admitted)
			d.info = c.newPodInfo(d.admitted, nil)
		}
		p, wanted := n.daemons[d], d.info.AllowsNode(n.Node)
		switch {
		case p == nil || p.gone:
			if wanted {
				n.daemons[d] = c.createPod(pinnedToNode(d.admitted, n.Name), d.info.PinnedTo(n.Name), nil)
			}
		case !d.info.MatchesNodeAffinity(n.Node):
			c.Delete(p.Pod)
		}
	}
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

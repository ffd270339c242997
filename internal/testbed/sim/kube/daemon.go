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
	// like and needs are those of a new pod, under the cluster's rules of that number.
	like  *corev1.Pod
	needs *scheduler.Needs
	rules int
}

func (c *Cluster) daemonSetChanged(object *appsv1.DaemonSet) {
	hash := hashOf(&object.Spec.Template)
	i := slices.IndexFunc(c.daemons, func(d *daemon) bool { return d.object == object })
	if i >= 0 && c.daemons[i].hash == hash && c.Holds(object) {
		return
	}
	for _, object := range List[*corev1.Node](c, "Node") {
		n := c.nodes[object.Name]
		if n.tend.In(0); i >= 0 && n.daemons[c.daemons[i]] != nil {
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
		if d.like == nil || d.rules != c.rules {
			d.like, d.rules = snapshot.DaemonPod(d.object), c.rules
			d.like.GenerateName = d.object.Name + "-"
			c.admitPod(d.like)
			d.needs = c.read(d.like, nil)
		}
		p, wanted := n.daemons[d], d.needs.Wants(n.Node)
		switch {
		case p == nil || p.gone:
			if wanted {
				n.daemons[d] = c.spawn(tiedTo(d.like, n.Name), d.needs.On(n.Name), nil)
			}
		case !d.needs.Selects(n.Node):
			c.Delete(p.Pod)
		}
	}
}

// tiedTo returns a daemon's pod for one node, whose name replaces the required node affinity.
func tiedTo(like *corev1.Pod, nodeName string) *corev1.Pod {
	p := new(*like)
	affinity := ptr.Deref(p.Spec.Affinity, corev1.Affinity{})
	nodes := ptr.Deref(affinity.NodeAffinity, corev1.NodeAffinity{})
	nodes.RequiredDuringSchedulingIgnoredDuringExecution = &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
		MatchFields: []corev1.NodeSelectorRequirement{{Key: metav1.ObjectNameField, Operator: corev1.NodeSelectorOpIn, Values: []string{nodeName}}},
	}}}
	affinity.NodeAffinity, p.Spec.Affinity = &nodes, &affinity
	return p
}

package kube

import (
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/dovetail-autoscaler/dovetail/internal/testbed/scenario"
)

// controllerUID returns the UID of a pod's controller, or "".
func (p *pod) controllerUID() types.UID {
	if owner := metav1.GetControllerOfNoCopy(p.Pod); owner != nil {
		return owner.UID
	}
	return ""
}

// syncMetadata takes in an edit to a pod's labels or controller, if there is one.
func (c *Cluster) syncMetadata(p *pod) {
	relabelled := !maps.Equal(p.Labels, p.seenLabels)
	if !relabelled && p.controllerUID() == p.seenController {
		return
	}
	if relabelled {
		p.info = p.info.WithLabels(p.Labels)
		c.scheduler.UpdateLabels(p.Pod)
		c.cycle.In(schedulerDelay)
		c.matchPDBs(p)
	}
	if p.live() {
		c.claimPod(p)
	}
	p.seenLabels, p.seenController, p.workload = p.Labels, p.controllerUID(), scenario.WorkloadOf(p.Pod)
}

// claimPod follows the ReplicaSet controller: a set lets go of a pod that it no
// longer selects or controls, and adopts one that it selects and nothing controls.
func (c *Cluster) claimPod(p *pod) {
	if r := p.revision; r != nil {
		if !r.isReplicaSet() || r.controls(p) && r.selects(p) {
			return
		}
		if r.controls(p) {
			p.OwnerReferences = r.otherOwners(p)
		}
		r.pods = slices.DeleteFunc(r.pods, func(other *pod) bool { return other == p })
		r.sync.In(0)
		c.orphan(p, r)
	}
	for _, r := range c.replicaSetsFor(p) {
		if r.selects(p) && (p.controllerUID() == "" || r.controls(p)) {
			c.adopt(p, r)
			return
		}
	}
}

// orphan notes that a pod has left a ReplicaSet.
func (c *Cluster) orphan(p *pod, from *revision) {
	p.revision, p.former, c.orphans = nil, from, append(c.orphans, p)
}

func (c *Cluster) forgetOrphan(p *pod) {
	p.former, c.orphans = nil, slices.DeleteFunc(c.orphans, func(other *pod) bool { return other == p })
}

// replicaSetsFor lists the ReplicaSets of a pod's namespace. The one that the pod
// left comes last, since its Deployment stops listing an old revision once that is empty.
func (c *Cluster) replicaSetsFor(p *pod) []*revision {
	var sets []*revision
	for _, object := range slices.Concat(List[Object](c, "Deployment"), List[Object](c, "ReplicaSet")) {
		if object.GetNamespace() == p.Namespace && object.GetDeletionTimestamp() == nil {
			sets = append(sets, c.workloads[object].revisions...)
		}
	}
	if p.former != nil && c.Holds(p.former.object) {
		sets = append(sets, p.former)
	}
	return sets
}

func (c *Cluster) adopt(p *pod, r *revision) {
	if !slices.Contains(r.revisions, r) {
		r.revisions = slices.Insert(r.revisions, 0, r)
	}
	c.forgetOrphan(p)
	p.OwnerReferences = append(r.otherOwners(p), r.reference())
	p.revision, r.pods = r, append(r.pods, p)
}

// collectOrphans is the garbage collector, for the pods that a deleted workload owned without controlling them.
func (c *Cluster) collectOrphans(w *workload) {
	for _, p := range slices.Clone(c.orphans) {
		if p.former.workload != w {
			continue
		}
		switch others := p.former.otherOwners(p); len(others) {
		case len(p.OwnerReferences):
		case 0:
			c.Delete(p.Pod)
		default:
			p.OwnerReferences = others
			c.Changed(p.Pod)
		}
		c.forgetOrphan(p)
	}
}

func (r *revision) isReplicaSet() bool { return r.reference().Kind == "ReplicaSet" }

// reference returns the ownerReference of a revision's pods.
func (r *revision) reference() metav1.OwnerReference { return r.pod.OwnerReferences[0] }

// isNamedBy compares names too, since a Deployment's revisions share its UID.
func (r *revision) isNamedBy(owner metav1.OwnerReference) bool {
	return owner.UID == r.reference().UID && owner.Name == r.reference().Name
}

func (r *revision) controls(p *pod) bool {
	owner := metav1.GetControllerOfNoCopy(p.Pod)
	return owner != nil && r.isNamedBy(*owner)
}

// otherOwners returns a copy of a pod's ownerReferences, less that to the revision.
func (r *revision) otherOwners(p *pod) []metav1.OwnerReference {
	return slices.DeleteFunc(slices.Clone(p.OwnerReferences), r.isNamedBy)
}

func (r *revision) selects(p *pod) bool {
	if kindOf(r.object) == "Deployment" && p.Labels[appsv1.DefaultDeploymentUniqueLabelKey] != r.hash {
		return false
	}
	selector, err := metav1.LabelSelectorAsSelector(r.selector)
	return err == nil && selector.Matches(labels.Set(p.Labels))
}

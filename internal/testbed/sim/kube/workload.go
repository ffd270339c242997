package kube

import (
	"cmp"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"math/bits"
	"slices"
	"strconv"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/dovetail-autoscaler/dovetail/internal/testbed/sim/eventqueue"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/sim/scheduler"
)

// A workload is a Deployment, ReplicaSet, StatefulSet or Job.
type workload struct {
	object Object
	name   string
	spec
	// revisions ends with the current one.
	revisions []*revision
	// finished holds the pods that have succeeded, which no revision lists. Some may be gone.
	finished []*pod
	sync     *eventqueue.Timer
	// job is set for a Job.
	job *job
	// scaledTo and scaledToMax are a Deployment's replicas at its last sync, without and with its surge.
	scaledTo, scaledToMax int
}

// spec holds the fields that all kinds of workload have.
type spec struct {
	replicas int
	selector *metav1.LabelSelector
	template *corev1.PodTemplateSpec
}

// A revision is the pods of one template.
type revision struct {
	*workload
	hash string
	pod  *corev1.Pod
	size int
	pods []*pod
	// admitted and info describe a new pod. They are stale once the cluster's admissionVersion differs.
	admitted         *corev1.Pod
	info             *scheduler.PodInfo
	admissionVersion int
	// rejected reports that admission rejects the pod.
	rejected bool
}

func specOf(object Object) (spec, bool) {
	count := func(n *int32) int { return int(ptr.Deref(n, 1)) }
	switch o := object.(type) {
	case *appsv1.Deployment:
		return spec{count(o.Spec.Replicas), o.Spec.Selector, &o.Spec.Template}, true
	case *appsv1.ReplicaSet:
		return spec{count(o.Spec.Replicas), o.Spec.Selector, &o.Spec.Template}, true
	case *appsv1.StatefulSet:
		return spec{count(o.Spec.Replicas), o.Spec.Selector, &o.Spec.Template}, true
	case *batchv1.Job:
		return spec{replicas: wantedActive(o, 0), template: &o.Spec.Template}, true
	}
	return spec{}, false
}

func hashOf(template *corev1.PodTemplateSpec) string {
	text, _ := json.Marshal(template) // It was decoded from JSON.
	return fmt.Sprintf("%08x", crc32.ChecksumIEEE(text))
}

func (c *Cluster) workloadChanged(object Object) {
	if c.finishedJobs[object] != nil {
		c.finishedJobs[object].sync.In(0)
		return
	}
	w := c.workloads[object]
	if w == nil {
		w = &workload{object: object, name: nameOf(object).String()}
		w.sync = c.clock.NewTimer(func() { c.syncWorkload(w) })
		if o, ok := object.(*batchv1.Job); ok {
			w.job = &job{Job: o}
		}
		c.workloads[object] = w
	}
	w.spec, _ = specOf(object)
	hash := hashOf(w.template)
	var current *revision
	if i := slices.IndexFunc(w.revisions, func(r *revision) bool { return r.hash == hash }); i >= 0 {
		current = w.revisions[i]
		w.revisions = slices.Delete(w.revisions, i, i+1)
	} else {
		current = w.newRevision(hash)
	}
	w.revisions = append(w.revisions, current)
	w.sync.In(0)
	for _, b := range c.pdbs {
		if b.Namespace == object.GetNamespace() {
			b.publish.In(0)
		}
	}
}

// podFromTemplate returns the pod that a controller submits for a template.
func podFromTemplate(template *corev1.PodTemplateSpec, owner Object) *corev1.Pod {
	template = template.DeepCopy()
	return &corev1.Pod{Spec: template.Spec, ObjectMeta: metav1.ObjectMeta{
		Namespace: owner.GetNamespace(), GenerateName: owner.GetName() + "-", Labels: template.Labels, Annotations: template.Annotations,
		OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(owner, owner.GetObjectKind().GroupVersionKind())},
	}}
}

func (w *workload) newRevision(hash string) *revision {
	p := podFromTemplate(w.template, w.object)
	switch o := w.object.(type) {
	case *appsv1.Deployment:
		owner := &p.OwnerReferences[0]
		owner.Kind, owner.Name = "ReplicaSet", o.Name+"-"+hash
		p.GenerateName = owner.Name + "-"
		metav1.SetMetaDataLabel(&p.ObjectMeta, appsv1.DefaultDeploymentUniqueLabelKey, hash)
	case *batchv1.Job:
		p.Labels = labels.Merge(jobLabels(o), p.Labels)
	}
	return &revision{workload: w, hash: hash, pod: p}
}

func (c *Cluster) workloadGone(object Object) {
	w := cmp.Or(c.workloads[object], c.finishedJobs[object])
	delete(c.workloads, object)
	delete(c.finishedJobs, object)
	for _, r := range w.revisions {
		r.size = 0
		c.resize(r)
	}
	for _, p := range w.finished {
		c.Remove(p.Pod)
	}
	c.collectOrphans(w)
	c.syncOwningCronJob(object)
}

func (w *workload) current() *revision { return w.revisions[len(w.revisions)-1] }

func (w *workload) old() []*revision { return w.revisions[:len(w.revisions)-1] }

// countPods adds up [revision.count] over all revisions.
func (w *workload) countPods(counts func(*pod) bool) int {
	n := 0
	for _, r := range w.revisions {
		n += r.count(counts)
	}
	return n
}

func (c *Cluster) syncWorkload(w *workload) {
	if !c.Holds(w.object) {
		return
	}
	current := w.current()
	w.revisions = slices.DeleteFunc(w.revisions, func(r *revision) bool { return r != current && r.size+len(r.pods) == 0 })
	switch o := w.object.(type) {
	case *appsv1.StatefulSet:
		c.syncStatefulSet(w, o)
	case *appsv1.Deployment:
		c.syncDeployment(w, o)
	case *batchv1.Job:
		c.syncJob(w)
	default:
		c.keepPods(w, w.replicas)
	}
}

// keepPods gives a workload so many live pods, and replaces none for having an old template.
func (c *Cluster) keepPods(w *workload, n int) {
	for _, r := range w.old() {
		r.size = min(n, r.count((*pod).live))
		n -= r.size
	}
	w.current().size = n
	for _, r := range w.revisions {
		c.resize(r)
	}
}

func (r *revision) count(counts func(*pod) bool) int {
	n := 0
	for _, p := range r.pods {
		if counts(p) {
			n++
		}
	}
	return n
}

func (p *pod) healthy() bool { return p.ready && p.live() }

// isAvailable returns a test for pods that have been ready for minReadySeconds.
// It has the workload synced again when a pod that fails the test will pass it.
func (c *Cluster) isAvailable(w *workload, minReadySeconds int32) func(*pod) bool {
	return func(p *pod) bool {
		if !p.healthy() {
			return false
		}
		available := p.readySince.Add(time.Duration(minReadySeconds) * time.Second)
		if available.After(c.clock.Now()) {
			w.sync.By(available)
			return false
		}
		return true
	}
}

// resize does a ReplicaSet's work.
func (c *Cluster) resize(r *revision) {
	have := r.count((*pod).live)
	if have > r.size {
		for _, p := range c.scaleDownOrder(r)[:have-r.size] {
			p.counted = true // A Job does not hold its own deletions against its backoffLimit.
			c.Delete(p.Pod)
		}
	}
	for ; have < r.size; have++ {
		if r.admitted == nil || r.admissionVersion != c.admissionVersion {
			r.admitted, r.admissionVersion = r.pod.DeepCopy(), c.admissionVersion
			r.rejected = !c.admitFor(r.object, r.admitted)
			r.info = c.newPodInfo(r.admitted, r.ownerSelector())
		}
		if r.rejected || !c.fitsQuotas(r.object, r.admitted, r.sync) {
			return
		}
		c.createPod(r.admitted, r.info, r)
	}
}

// ownerSelector selects the pods that the scheduler spreads by default.
func (r *revision) ownerSelector() *metav1.LabelSelector {
	if kindOf(r.object) == "Deployment" {
		return metav1.AddLabelToSelector(r.selector.DeepCopy(), appsv1.DefaultDeploymentUniqueLabelKey, r.hash)
	}
	return r.selector
}

// scaleDownOrder sorts live pods as a ReplicaSet does when it scales down. It counts
// the pods on each node only once, so it empties a crowded node rather than
// evening them out.
func (c *Cluster) scaleDownOrder(r *revision) []*pod {
	podsOnNode := map[string]int{}
	for _, related := range r.revisions {
		for _, p := range related.pods {
			if p.live() {
				podsOnNode[p.Spec.NodeName]++
			}
		}
	}
	progress := func(p *pod) int {
		return slices.Index([]bool{p.Spec.NodeName == "", p.Status.Phase == corev1.PodPending, !p.ready, true}, true)
	}
	cost := func(p *pod) int {
		n, _ := strconv.Atoi(p.Annotations[corev1.PodDeletionCost]) // A bad value counts as none.
		return n
	}
	// Ages are compared by their logarithm.
	age := func(p *pod) int {
		since := p.CreationTimestamp.Time
		if p.ready {
			since = p.readySince.Truncate(time.Second)
		}
		return bits.Len64(uint64(c.clock.Since(since))) //nolint:gosec // It is not negative.
	}
	pods := slices.DeleteFunc(slices.Clone(r.pods), func(p *pod) bool { return !p.live() })
	slices.SortFunc(pods, func(a, b *pod) int {
		return cmp.Or(progress(a)-progress(b), cost(a)-cost(b), podsOnNode[b.Spec.NodeName]-podsOnNode[a.Spec.NodeName], age(a)-age(b), cmp.Compare(a.UID, b.UID))
	})
	return pods
}

package kube

import (
	"fmt"
	"maps"
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
)

// syncStatefulSet takes one step, or in parallel mode all that it can. A pod is
// replaced only once it is gone.
func (c *Cluster) syncStatefulSet(w *workload, set *appsv1.StatefulSet) {
	current, ordered := w.current(), set.Spec.PodManagementPolicy != appsv1.ParallelPodManagement
	byOrdinal, steady := map[int]*pod{}, true
	for _, r := range w.revisions {
		for _, p := range r.pods {
			ordinal, _ := strconv.Atoi(p.Labels[appsv1.PodIndexLabel])
			byOrdinal[ordinal] = p
		}
		r.size = 0
	}
	available := c.isAvailable(w, set.Spec.MinReadySeconds)
	for ordinal := range w.replicas {
		if byOrdinal[ordinal] == nil {
			byOrdinal[ordinal] = c.createStatefulPod(current, set, ordinal)
		}
		p := byOrdinal[ordinal]
		if p == nil {
			return
		}
		if steady = steady && available(p); ordered && !steady {
			return
		}
	}
	for _, ordinal := range slices.Backward(slices.Sorted(maps.Keys(byOrdinal))) {
		p := byOrdinal[ordinal]
		outdated := steady && p.revision != current && rollsOrdinal(set, ordinal)
		if ordinal < w.replicas && !outdated {
			continue
		}
		if c.Delete(p.Pod); ordered || ordinal < w.replicas {
			return
		}
	}
}

// rollsOrdinal reports whether the controller replaces a pod that has an old template.
func rollsOrdinal(set *appsv1.StatefulSet, ordinal int) bool {
	strategy := set.Spec.UpdateStrategy
	partition := ptr.Deref(strategy.RollingUpdate, appsv1.RollingUpdateStatefulSetStrategy{}).Partition
	return strategy.Type != appsv1.OnDeleteStatefulSetStrategyType && ordinal >= int(ptr.Deref(partition, 0))
}

// createStatefulPod also creates the pod's PersistentVolumeClaims, unless an
// earlier pod of that ordinal has left them. It returns nil if admission rejects the pod.
func (c *Cluster) createStatefulPod(r *revision, set *appsv1.StatefulSet, ordinal int) *pod {
	p := r.pod.DeepCopy()
	p.Name = fmt.Sprintf("%s-%d", set.Name, ordinal)
	metav1.SetMetaDataLabel(&p.ObjectMeta, appsv1.StatefulSetPodNameLabel, p.Name)
	metav1.SetMetaDataLabel(&p.ObjectMeta, appsv1.PodIndexLabel, strconv.Itoa(ordinal))
	for i := range set.Spec.VolumeClaimTemplates {
		claim := set.Spec.VolumeClaimTemplates[i].DeepCopy()
		source := corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim.Name + "-" + p.Name}}
		p.Spec.Volumes = append(p.Spec.Volumes, corev1.Volume{Name: claim.Name, VolumeSource: source})
		claim.APIVersion, claim.Kind = "v1", kindPVC
		claim.Namespace, claim.Name = p.Namespace, source.PersistentVolumeClaim.ClaimName
		if Get[Object](c, kindPVC, claim.Namespace, claim.Name) == nil {
			c.Create(claim)
		}
	}
	if !c.admitFor(set, p) || !c.fitsQuotas(set, p, r.sync) {
		return nil
	}
	return c.createPod(p, c.newPodInfo(p, r.ownerSelector()), r)
}

package kube

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// roll takes one step of a Deployment's rollout by setting its revisions' sizes.
func roll(current *revision, old []*revision, strategy appsv1.DeploymentStrategy) {
	want := current.replicas
	if len(old) == 0 {
		current.size = want
		return
	}
	if strategy.Type == appsv1.RecreateDeploymentStrategyType {
		for _, r := range old {
			r.size = 0
		}
		return
	}
	limits := cmp.Or(strategy.RollingUpdate, &appsv1.RollingUpdateDeployment{})
	quarter := new(intstr.FromString("25%"))
	surge, unavailable := scaled(cmp.Or(limits.MaxSurge, quarter), want, true), scaled(cmp.Or(limits.MaxUnavailable, quarter), want, false)
	if surge+unavailable == 0 {
		unavailable = 1
	}
	oldSize := 0
	for _, r := range old {
		oldSize += r.size
	}
	// Unready pods of old revisions go first, and count towards this too.
	spare := max(0, oldSize+current.count((*pod).healthy)-(want-unavailable))
	for _, r := range old {
		cut := min(spare, r.size)
		r.size, spare, oldSize = r.size-cut, spare-cut, oldSize-cut
	}
	current.size = min(want, max(current.size, want+surge-oldSize))
}

// scaled resolves a number or a percentage. What is neither counts as zero.
func scaled(value *intstr.IntOrString, total int, roundUp bool) int {
	n, _ := intstr.GetScaledValueFromIntOrPercent(value, total, roundUp)
	return n
}

// syncStatefulSet takes one step, or in parallel mode all that it can. A pod is
// replaced only once it is gone.
func (c *Cluster) syncStatefulSet(w *workload, set *appsv1.StatefulSet) {
	current, ordered := w.revisions[len(w.revisions)-1], set.Spec.PodManagementPolicy != appsv1.ParallelPodManagement
	byOrdinal, steady := map[int]*pod{}, true
	for _, r := range w.revisions {
		for _, p := range r.pods {
			ordinal, _ := strconv.Atoi(p.Labels[appsv1.PodIndexLabel])
			byOrdinal[ordinal] = p
		}
		r.size = 0
	}
	for ordinal := range w.replicas {
		if byOrdinal[ordinal] == nil {
			byOrdinal[ordinal] = c.createStatefulPod(current, set, ordinal)
		}
		if steady = steady && byOrdinal[ordinal].healthy(); ordered && !steady {
			return
		}
	}
	for _, ordinal := range slices.Backward(slices.Sorted(maps.Keys(byOrdinal))) {
		p := byOrdinal[ordinal]
		outdated := steady && p.revision != current && set.Spec.UpdateStrategy.Type != appsv1.OnDeleteStatefulSetStrategyType
		if ordinal < w.replicas && !outdated {
			continue
		}
		if c.Delete(p.Pod); ordered || ordinal < w.replicas {
			return
		}
	}
}

func (c *Cluster) createStatefulPod(r *revision, set *appsv1.StatefulSet, ordinal int) *pod {
	p := r.pod.DeepCopy()
	p.Name = fmt.Sprintf("%s-%d", set.Name, ordinal)
	metav1.SetMetaDataLabel(&p.ObjectMeta, appsv1.StatefulSetPodNameLabel, p.Name)
	metav1.SetMetaDataLabel(&p.ObjectMeta, appsv1.PodIndexLabel, strconv.Itoa(ordinal))
	for i := range set.Spec.VolumeClaimTemplates {
		claim := set.Spec.VolumeClaimTemplates[i].DeepCopy()
		source := corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim.Name + "-" + p.Name}}
		p.Spec.Volumes = append(p.Spec.Volumes, corev1.Volume{Name: claim.Name, VolumeSource: source})
		claim.Kind, claim.Namespace, claim.Name = kindPVC, p.Namespace, source.PersistentVolumeClaim.ClaimName
		if Get[Object](c, kindPVC, claim.Namespace, claim.Name) == nil {
			c.Create(claim)
		}
	}
	c.admitPod(p)
	return c.createPod(p, c.newPodInfo(p, r.ownerSelector()), r)
}

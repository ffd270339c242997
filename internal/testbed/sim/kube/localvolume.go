package kube

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/component-helpers/storage/volume"
)

// A staticPVC is an unbound PersistentVolumeClaim of a class that has no provisioner.
type staticPVC struct {
	// defaulted is a copy of stored that names its StorageClass.
	stored, defaulted *corev1.PersistentVolumeClaim
	class             *storagev1.StorageClass
	volumes           []*corev1.PersistentVolume
	// assumeLocal reports that every node is assumed to have a local volume for the claim.
	assumeLocal bool
}

// newStaticPVC assumes that nodes have local volumes, unless their number is set or the
// class has volumes of another kind.
func (c *Cluster) newStaticPVC(claim *corev1.PersistentVolumeClaim, class *storagev1.StorageClass) staticPVC {
	s := staticPVC{stored: claim, defaulted: new(*claim), class: class, assumeLocal: !c.countsLocalVolumes}
	s.defaulted.Spec.StorageClassName = &class.Name
	for _, pv := range List[*corev1.PersistentVolume](c, kindPV) {
		if volume.GetPersistentVolumeClass(pv) == class.Name {
			pv.Status.Phase = cmp.Or(pv.Status.Phase, corev1.VolumeAvailable)
			s.volumes, s.assumeLocal = append(s.volumes, pv), s.assumeLocal && (pv.Spec.Local != nil || pv.Spec.HostPath != nil)
		}
	}
	return s
}

// matchVolumes finds each claim a volume of its own on a node. It sorts the
// claims as kube-scheduler does, the smallest first.
func matchVolumes(claims []staticPVC, n *corev1.Node) (volumes []*corev1.PersistentVolume, found bool) {
	slices.SortStableFunc(claims, func(a, b staticPVC) int {
		return a.stored.Spec.Resources.Requests.Storage().Cmp(*b.stored.Spec.Resources.Requests.Storage())
	})
	taken := map[string]*corev1.PersistentVolume{}
	for _, claim := range claims {
		// The only error is for a selector that no volume could match.
		pv, _ := volume.FindMatchingVolume(claim.defaulted, claim.volumes, n, taken, true, true)
		switch {
		case pv != nil:
			taken[pv.Name] = pv
		case claim.assumeLocal:
			pv = localVolume(claim.class, n)
		default:
			return nil, false
		}
		volumes = append(volumes, pv)
	}
	return volumes, true
}

func localVolume(class *storagev1.StorageClass, n *corev1.Node) *corev1.PersistentVolume {
	pv := newVolume(class)
	pv.Spec.Local, pv.Spec.NodeAffinity = &corev1.LocalVolumeSource{}, affinityTo(corev1.LabelHostname, n.Labels[corev1.LabelHostname])
	pv.Spec.Capacity = corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Ti")}
	pv.Spec.AccessModes = []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}
	return pv
}

// PublishLocalVolumes has each node that turns Ready publish so many volumes of
// every class without a provisioner, and no more.
func (c *Cluster) PublishLocalVolumes(perNode int) {
	c.countsLocalVolumes = true
	c.Watch(func(object Object, gone bool) {
		if n, ok := object.(*corev1.Node); ok && !gone && Readiness(n) == corev1.ConditionTrue {
			c.clock.After(0, func() { c.publishLocalVolumes(n, perNode) })
		}
	})
}

func (c *Cluster) publishLocalVolumes(n *corev1.Node, count int) {
	for _, class := range List[*storagev1.StorageClass](c, kindStorageClass) {
		for i := 0; i < count && class.Provisioner == volume.NotSupportedProvisioner; i++ {
			pv := localVolume(class, n)
			if pv.Name = fmt.Sprintf("%s-%s-%d", class.Name, n.UID, i); Get[Object](c, kindPV, "", pv.Name) == nil {
				c.Create(pv)
			}
		}
	}
}

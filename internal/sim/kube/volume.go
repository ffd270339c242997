package kube

import (
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/dovetail-autoscaler/dovetail/internal/sim/scheduler"
	"github.com/dovetail-autoscaler/dovetail/internal/snapshot"
)

const (
	kindPVC = "PersistentVolumeClaim"
	kindPV  = "PersistentVolume"
)

// volumesOf reads a new pod's claims. Only EBS volumes count as attachments.
func (c *Cluster) volumesOf(p *corev1.Pod) scheduler.Volumes {
	var v scheduler.Volumes
	for _, volume := range p.Spec.Volumes {
		switch {
		case volume.AWSElasticBlockStore != nil:
			v.Attachments++
		case volume.Ephemeral != nil && volume.Ephemeral.VolumeClaimTemplate != nil:
			c.addClaim(&v, &volume.Ephemeral.VolumeClaimTemplate.Spec)
		case volume.PersistentVolumeClaim != nil:
			if claim := Get[*corev1.PersistentVolumeClaim](c, kindPVC, p.Namespace, volume.PersistentVolumeClaim.ClaimName); claim != nil {
				c.addClaim(&v, &claim.Spec)
			} else {
				v.Unusable = true
			}
		}
	}
	return v
}

func (c *Cluster) addClaim(v *scheduler.Volumes, claim *corev1.PersistentVolumeClaimSpec) {
	if pv := Get[*corev1.PersistentVolume](c, kindPV, "", claim.VolumeName); pv != nil {
		if pv.Spec.AWSElasticBlockStore != nil || pv.Spec.CSI != nil && pv.Spec.CSI.Driver == snapshot.EBSDriver {
			v.Attachments++
		}
		if affinity := pv.Spec.NodeAffinity; affinity != nil && affinity.Required != nil {
			v.Topology = append(v.Topology, affinity.Required)
		}
		return
	}
	class := c.storageClassOf(claim)
	if class == nil || ptr.Deref(class.VolumeBindingMode, "") != storagev1.VolumeBindingWaitForFirstConsumer {
		v.Unusable = true
		return
	}
	if makesEBS(class) {
		v.Attachments++
	}
	allowed := &corev1.NodeSelector{}
	for _, topology := range class.AllowedTopologies {
		var term corev1.NodeSelectorTerm
		for _, e := range topology.MatchLabelExpressions {
			term.MatchExpressions = append(term.MatchExpressions, corev1.NodeSelectorRequirement{Key: e.Key, Operator: corev1.NodeSelectorOpIn, Values: e.Values})
		}
		allowed.NodeSelectorTerms = append(allowed.NodeSelectorTerms, term)
	}
	if len(allowed.NodeSelectorTerms) > 0 {
		v.Topology = append(v.Topology, allowed)
	}
}

func makesEBS(class *storagev1.StorageClass) bool {
	return class.Provisioner == snapshot.EBSDriver || class.Provisioner == "kubernetes.io/aws-ebs"
}

// storageClassOf returns the class that would make an unbound claim's volume, or nil.
func (c *Cluster) storageClassOf(claim *corev1.PersistentVolumeClaimSpec) *storagev1.StorageClass {
	for _, class := range List[*storagev1.StorageClass](c, "StorageClass") {
		named := claim.StorageClassName
		if claim.VolumeName == "" && (named == nil && snapshot.IsDefaultStorageClass(class) || named != nil && *named == class.Name) {
			return class
		}
	}
	return nil
}

// provisionVolumes gives each unbound EBS claim of a pod a volume in its node's zone.
func (c *Cluster) provisionVolumes(p *corev1.Pod, n *corev1.Node) {
	for _, volume := range p.Spec.Volumes {
		if volume.PersistentVolumeClaim == nil {
			continue
		}
		claim := Get[*corev1.PersistentVolumeClaim](c, kindPVC, p.Namespace, volume.PersistentVolumeClaim.ClaimName)
		if claim == nil {
			continue
		}
		if class := c.storageClassOf(&claim.Spec); class == nil || !makesEBS(class) {
			continue
		}
		zone := corev1.NodeSelectorRequirement{Key: corev1.LabelTopologyZone, Operator: corev1.NodeSelectorOpIn, Values: []string{n.Labels[corev1.LabelTopologyZone]}}
		pv := &corev1.PersistentVolume{TypeMeta: metav1.TypeMeta{Kind: kindPV}, ObjectMeta: metav1.ObjectMeta{GenerateName: "pvc-"}}
		pv.Spec.CSI = &corev1.CSIPersistentVolumeSource{Driver: snapshot.EBSDriver}
		pv.Spec.NodeAffinity = &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{
			NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: []corev1.NodeSelectorRequirement{zone}}},
		}}
		c.Create(pv)
		claim.Spec.VolumeName = pv.Name
		c.Changed(claim)
	}
}

package kube

import (
	"cmp"
	"hash/crc32"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/storage/volume"
)

func (c *Cluster) watchStorage(object Object, _ bool) {
	switch object.(type) {
	case *corev1.PersistentVolume, *corev1.PersistentVolumeClaim, *storagev1.StorageClass:
		c.storageChanged.In(0)
	case *corev1.Node:
		if c.provisioningAwaitsNode {
			c.storageChanged.In(0)
		}
	}
}

// syncStorage does the work of the PersistentVolume controller and the
// provisioners, and then has pending pods tried again.
func (c *Cluster) syncStorage() {
	c.provisioningAwaitsNode = false
	var volumes []*corev1.PersistentVolume
	for _, pv := range List[*corev1.PersistentVolume](c, kindPV) {
		if pv.Status.Phase = cmp.Or(pv.Status.Phase, corev1.VolumeAvailable); pv.Status.Phase == corev1.VolumeAvailable {
			volumes = append(volumes, pv)
		}
	}
	for _, claim := range List[*corev1.PersistentVolumeClaim](c, kindPVC) {
		if claim.Status.Phase != corev1.ClaimBound {
			c.bindWithoutPod(claim, volumes)
		}
	}
	c.scheduler.Requeue()
	c.cycle.In(schedulerDelay)
}

// bindWithoutPod binds a claim that is pre-bound, or whose class binds immediately.
func (c *Cluster) bindWithoutPod(claim *corev1.PersistentVolumeClaim, volumes []*corev1.PersistentVolume) {
	if claim.Spec.VolumeName != "" {
		if pv := c.volumeNamedBy(claim); pv != nil {
			c.bindClaim(claim, pv)
		}
		return
	}
	class, defaulted := c.storageClassOf(claim), new(*claim)
	if class != nil {
		defaulted.Spec.StorageClassName = &class.Name
	}
	// The only error is for a selector that no volume could match.
	pv, _ := volume.FindMatchingVolume(defaulted, volumes, nil, nil, waitsForPod(class), true)
	switch {
	case pv != nil:
		c.bindClaim(claim, pv)
	case class == nil, waitsForPod(class), class.Provisioner == volume.NotSupportedProvisioner:
	default:
		zone := pickZone(c.zonesFor(class), claim.Name)
		if zone == "" && makesEBS(class) {
			c.provisioningAwaitsNode = true
			return
		}
		c.provision(claim, class, zone)
	}
}

// zonesFor lists the zones in which a provisioner may put a volume that has no
// pod yet: those that its class allows, or else those that have nodes.
func (c *Cluster) zonesFor(class *storagev1.StorageClass) []string {
	var zones []string
	for _, topology := range class.AllowedTopologies {
		for _, e := range topology.MatchLabelExpressions {
			if e.Key == ebsZoneLabel || zoneLabels[e.Key] == corev1.LabelTopologyZone {
				zones = append(zones, e.Values...)
			}
		}
	}
	if len(zones) == 0 {
		for _, n := range c.nodes {
			if zone := n.Labels[corev1.LabelTopologyZone]; zone != "" && !n.gone {
				zones = append(zones, zone)
			}
		}
	}
	slices.Sort(zones)
	return slices.Compact(zones)
}

// pickZone goes by a hash of the claim's name. The claims of a StatefulSet, named
// data-web-0, data-web-1 and so on, take the zones in turn, and those of one pod share a zone.
func pickZone(zones []string, claimName string) string {
	if len(zones) == 0 {
		return ""
	}
	offset := 0
	if parts := strings.Split(claimName, "-"); len(parts) > 1 {
		if ordinal, err := strconv.ParseUint(parts[len(parts)-1], 10, 16); err == nil {
			claimName, offset = parts[len(parts)-2], int(ordinal)
		}
	}
	return zones[(int(crc32.ChecksumIEEE([]byte(claimName))>>8)+offset)%len(zones)]
}

// provision gives a claim a new volume. An EBS volume is confined to the zone,
// and that of any other driver serves every node.
func (c *Cluster) provision(claim *corev1.PersistentVolumeClaim, class *storagev1.StorageClass, zone string) {
	pv := newVolume(class)
	pv.Spec.CSI = &corev1.CSIPersistentVolumeSource{Driver: class.Provisioner}
	if makesEBS(class) {
		pv.Spec.CSI.Driver, pv.Spec.NodeAffinity = ebsDriver, affinityTo(corev1.LabelTopologyZone, zone)
	}
	c.bindClaim(claim, pv)
}

func newVolume(class *storagev1.StorageClass) *corev1.PersistentVolume {
	pv := &corev1.PersistentVolume{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: kindPV}, ObjectMeta: metav1.ObjectMeta{GenerateName: "pvc-"}}
	pv.Spec.StorageClassName = class.Name
	return pv
}

// affinityTo confines a volume to the nodes that have a label.
func affinityTo(key, value string) *corev1.VolumeNodeAffinity {
	same := corev1.NodeSelectorRequirement{Key: key, Operator: corev1.NodeSelectorOpIn, Values: []string{value}}
	return &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{
		NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: []corev1.NodeSelectorRequirement{same}}},
	}}
}

// bindClaim creates the volume if it is new.
func (c *Cluster) bindClaim(claim *corev1.PersistentVolumeClaim, pv *corev1.PersistentVolume) {
	pv.Spec.ClaimRef = &corev1.ObjectReference{Namespace: claim.Namespace, Name: claim.Name, UID: claim.UID}
	if pv.Status.Phase = corev1.VolumeBound; c.Holds(pv) {
		c.Changed(pv)
	} else {
		c.Create(pv)
	}
	claim.Spec.VolumeName, claim.Status.Phase = pv.Name, corev1.ClaimBound
	metav1.SetMetaDataAnnotation(&claim.ObjectMeta, volume.AnnBindCompleted, "yes")
	c.Changed(claim)
}

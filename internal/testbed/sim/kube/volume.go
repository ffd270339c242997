package kube

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/storage/volume"
	"k8s.io/utils/ptr"

	"github.com/dovetail-autoscaler/dovetail/internal/cluster/snapshot"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/sim/scheduler"
)

const (
	kindPVC          = "PersistentVolumeClaim"
	kindPV           = "PersistentVolume"
	kindStorageClass = "StorageClass"
)

// podPVCs implements [scheduler.Claims]. It reads the claims afresh at each
// attempt, since another pod may have bound one.
type podPVCs struct {
	*Cluster
	pod *corev1.Pod
}

// volumesOf reads a new pod's claims. Only EBS volumes count as attachments.
func (c *Cluster) volumesOf(p *corev1.Pod) scheduler.Volumes {
	var v scheduler.Volumes
	for _, source := range p.Spec.Volumes {
		if source.AWSElasticBlockStore != nil {
			v.Attachments++
		}
	}
	claims := podPVCs{c, p}
	for _, claim := range claims.list() {
		if v.Claims = claims; claim != nil && c.isEBS(claim) {
			v.Attachments++
		}
	}
	return v
}

// list has nil for a claim that is missing. An ephemeral volume's claim is never stored.
func (c podPVCs) list() []*corev1.PersistentVolumeClaim {
	var claims []*corev1.PersistentVolumeClaim
	for _, v := range c.pod.Spec.Volumes {
		switch {
		case v.Ephemeral != nil && v.Ephemeral.VolumeClaimTemplate != nil:
			claims = append(claims, &corev1.PersistentVolumeClaim{Spec: v.Ephemeral.VolumeClaimTemplate.Spec})
		case v.PersistentVolumeClaim != nil:
			if claim := Get[*corev1.PersistentVolumeClaim](c.Cluster, kindPVC, c.pod.Namespace, v.PersistentVolumeClaim.ClaimName); !slices.Contains(claims, claim) {
				claims = append(claims, claim)
			}
		}
	}
	return claims
}

func (c *Cluster) isEBS(claim *corev1.PersistentVolumeClaim) bool {
	if pv := Get[*corev1.PersistentVolume](c, kindPV, "", claim.Spec.VolumeName); pv != nil {
		return pv.Spec.AWSElasticBlockStore != nil || pv.Spec.CSI != nil && pv.Spec.CSI.Driver == snapshot.EBSDriver
	}
	class := c.storageClassOf(claim)
	return class != nil && makesEBS(class)
}

func makesEBS(class *storagev1.StorageClass) bool {
	return class.Provisioner == snapshot.EBSDriver || class.Provisioner == "kubernetes.io/aws-ebs"
}

// storageClassOf returns the class that would bind an unbound claim once its pod has a node, or nil.
func (c *Cluster) storageClassOf(claim *corev1.PersistentVolumeClaim) *storagev1.StorageClass {
	if claim.Spec.VolumeName != "" {
		return nil
	}
	for _, class := range List[*storagev1.StorageClass](c, kindStorageClass) {
		named := claim.Spec.StorageClassName
		if (named == nil && snapshot.IsDefaultStorageClass(class) || named != nil && *named == class.Name) && waitsForPod(class) {
			return class
		}
	}
	return nil
}

func waitsForPod(class *storagev1.StorageClass) bool {
	return ptr.Deref(class.VolumeBindingMode, "") == storagev1.VolumeBindingWaitForFirstConsumer
}

// Filter implements [scheduler.Claims].
func (c podPVCs) Filter() func(*corev1.Node) bool {
	var selectors []*corev1.NodeSelector
	var static []staticPVC
	for _, claim := range c.list() {
		if claim == nil {
			return func(*corev1.Node) bool { return false }
		}
		pv, class := Get[*corev1.PersistentVolume](c.Cluster, kindPV, "", claim.Spec.VolumeName), c.storageClassOf(claim)
		switch {
		case pv != nil && pv.Spec.NodeAffinity != nil && pv.Spec.NodeAffinity.Required != nil:
			selectors = append(selectors, pv.Spec.NodeAffinity.Required)
		case pv != nil:
		case class == nil:
			return func(*corev1.Node) bool { return false }
		case class.Provisioner == volume.NotSupportedProvisioner:
			static = append(static, c.newStaticPVC(claim, class))
		case len(class.AllowedTopologies) > 0:
			selectors = append(selectors, allowedTopologies(class))
		}
	}
	return func(n *corev1.Node) bool {
		_, found := matchVolumes(static, n)
		return found && !slices.ContainsFunc(selectors, func(selector *corev1.NodeSelector) bool {
			ok, _ := corev1helpers.MatchNodeSelectorTerms(n, selector)
			return !ok
		})
	}
}

func allowedTopologies(class *storagev1.StorageClass) *corev1.NodeSelector {
	allowed := &corev1.NodeSelector{}
	for _, topology := range class.AllowedTopologies {
		var term corev1.NodeSelectorTerm
		for _, e := range topology.MatchLabelExpressions {
			term.MatchExpressions = append(term.MatchExpressions, corev1.NodeSelectorRequirement{Key: e.Key, Operator: corev1.NodeSelectorOpIn, Values: e.Values})
		}
		allowed.NodeSelectorTerms = append(allowed.NodeSelectorTerms, term)
	}
	return allowed
}

// Bind implements [scheduler.Claims]. An EBS volume is made in the node's zone,
// and that of any other driver serves every node.
func (c podPVCs) Bind(n *corev1.Node) {
	var static []staticPVC
	for _, claim := range c.list() {
		switch class := c.storageClassOf(claim); {
		case class == nil || claim.Name == "":
		case class.Provisioner == volume.NotSupportedProvisioner:
			static = append(static, c.newStaticPVC(claim, class))
		default:
			pv := newVolume(class)
			pv.Spec.CSI = &corev1.CSIPersistentVolumeSource{Driver: class.Provisioner}
			if makesEBS(class) {
				pv.Spec.CSI.Driver, pv.Spec.NodeAffinity = snapshot.EBSDriver, affinityTo(n, corev1.LabelTopologyZone)
			}
			c.bindClaim(claim, pv)
		}
	}
	volumes, _ := matchVolumes(static, n)
	for i, pv := range volumes {
		c.bindClaim(static[i].stored, pv)
	}
}

func newVolume(class *storagev1.StorageClass) *corev1.PersistentVolume {
	pv := &corev1.PersistentVolume{TypeMeta: metav1.TypeMeta{Kind: kindPV}, ObjectMeta: metav1.ObjectMeta{GenerateName: "pvc-"}}
	pv.Spec.StorageClassName = class.Name
	return pv
}

// affinityTo confines a volume to the nodes that share a label with one.
func affinityTo(n *corev1.Node, label string) *corev1.VolumeNodeAffinity {
	same := corev1.NodeSelectorRequirement{Key: label, Operator: corev1.NodeSelectorOpIn, Values: []string{n.Labels[label]}}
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
	claim.Spec.VolumeName = pv.Name
	c.Changed(claim)
}

// watchStorage has pending pods tried again when storage changes.
func (c *Cluster) watchStorage(object Object, _ bool) {
	switch object.(type) {
	case *corev1.PersistentVolume, *corev1.PersistentVolumeClaim, *storagev1.StorageClass:
		c.storageChanged.In(schedulerDelay)
	}
}

func (c *Cluster) retryPending() {
	c.scheduler.Requeue()
	c.cycle.In(0)
}

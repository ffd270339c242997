package model

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// localVolumesPrefix begins the names of the resources that count local volumes.
// As with attachments, a node that says nothing of them is taken to have no limit.
const localVolumesPrefix = corev1.ResourceAttachableVolumesPrefix + "local/"

// VolumeTraits are what Kubernetes compares when it matches a PersistentVolumeClaim to a volume.
type VolumeTraits struct {
	Class string
	Bytes int64
	// Block is volumeMode: Block.
	Block bool
	Modes []corev1.PersistentVolumeAccessMode
}

// A Volume is a PersistentVolume, with what matters to an unbound PersistentVolumeClaim.
type Volume struct {
	VolumeTraits
	Labels map[string]string
	// Free reports that any PersistentVolumeClaim may bind to the volume.
	Free bool
}

// A VolumeClaim is a PersistentVolumeClaim that needs an existing volume, since its
// storage class creates none.
type VolumeClaim struct {
	VolumeTraits
	// Selector picks volumes by label. It is in the syntax of [labels.Parse].
	Selector string
}

// Resource names the resource that counts the free local volumes which suit the claim.
func (c VolumeClaim) Resource() corev1.ResourceName {
	return corev1.ResourceName(fmt.Sprintf("%s%s/%d/%t/%v/%s", localVolumesPrefix, c.Class, c.Bytes, c.Block, c.Modes, c.Selector))
}

// Suits reports whether the claim could be bound to a volume now.
func (c VolumeClaim) Suits(v *Volume) bool {
	lacked := func(mode corev1.PersistentVolumeAccessMode) bool { return !slices.Contains(v.Modes, mode) }
	if !v.Free || v.Class != c.Class || v.Bytes < c.Bytes || v.Block != c.Block || slices.ContainsFunc(c.Modes, lacked) {
		return false
	}
	selector, err := labels.Parse(c.Selector)
	return err == nil && selector.Matches(labels.Set(v.Labels))
}

// A SharedClaim is a PersistentVolumeClaim whose volume is yet to be created. All its pods
// must run in the one zone where that happens.
type SharedClaim struct {
	// Name is the claim's, in the pod's namespace.
	Name string
	// Node is the node that the scheduler has chosen for the volume, if it has.
	Node string
	// Local marks a claim that takes a local volume, so that its pods share a node too.
	Local bool `json:",omitempty"`
}

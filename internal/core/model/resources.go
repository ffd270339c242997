package model

import (
	"math"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

// Resources maps a resource to an amount: millicores for CPU, and whole units
// (bytes, pods, devices) for everything else.
type Resources map[corev1.ResourceName]int64

const (
	// ResourceNodes counts nodes in a pool's limits.
	ResourceNodes corev1.ResourceName = "nodes"
	// EBSAttachments counts the EBS volumes that pods attach to a node.
	EBSAttachments = corev1.ResourceName(corev1.ResourceAttachableVolumesPrefix + "ebs.csi.aws.com")

	// Unlimited stands for an amount with no bound. Sums of a few cannot overflow.
	Unlimited int64 = math.MaxInt64 / 16
)

// Attachments names the resource that counts a CSI driver's attached volumes.
func Attachments(driver string) corev1.ResourceName {
	return corev1.ResourceName(corev1.ResourceAttachableVolumesPrefix + driver)
}

var everyNodeHas = []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory, corev1.ResourcePods, corev1.ResourceEphemeralStorage}

// ResourcesOf converts a Kubernetes resource list, rounding up.
func ResourcesOf(list corev1.ResourceList) Resources {
	r := make(Resources, len(list))
	for name, q := range list {
		// With the constant's own bytes as its key, a lookup has no cold text to compare.
		if at := slices.Index(everyNodeHas, name); at >= 0 {
			name = everyNodeHas[at]
		}
		switch {
		case q.CmpInt64(Unlimited/1000) > 0:
			r[name] = Unlimited / 1000
		case name == corev1.ResourceCPU:
			r[name] = q.MilliValue()
		default:
			r[name] = q.Value()
		}
	}
	return r
}

// List converts back to a Kubernetes resource list.
func (r Resources) List() corev1.ResourceList {
	list := make(corev1.ResourceList, len(r))
	for name, amount := range r {
		list[name] = Quantity(name, amount)
	}
	return list
}

// Add adds n times other to r.
func (r Resources) Add(other Resources, n int64) {
	for name, amount := range other {
		r[name] += n * amount
	}
}

// Offered returns how much of a resource a node with allocatable r offers.
// As in kube-scheduler, a driver that states no attachment limit has none.
func (r Resources) Offered(name corev1.ResourceName) int64 {
	amount, ok := r[name]
	if !ok && strings.HasPrefix(string(name), corev1.ResourceAttachableVolumesPrefix) {
		return Unlimited
	}
	return amount
}

// AgainstLimit returns how much of a pool's limit a node with capacity r takes.
func (r Resources) AgainstLimit(name corev1.ResourceName) int64 {
	if name == ResourceNodes {
		return 1
	}
	return r[name]
}

// Quantity returns an amount in the notation usual for its resource.
func Quantity(name corev1.ResourceName, amount int64) resource.Quantity {
	switch {
	case name == corev1.ResourceCPU:
		return *resource.NewMilliQuantity(amount, resource.DecimalSI)
	case name == corev1.ResourceMemory, name == corev1.ResourceEphemeralStorage,
		strings.HasPrefix(string(name), corev1.ResourceHugePagesPrefix):
		return *resource.NewQuantity(amount, resource.BinarySI)
	default:
		return *resource.NewQuantity(amount, resource.DecimalSI)
	}
}

package ipamd

import (
	"net/netip"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/dovetail-autoscaler/dovetail/internal/world/ec2"
)

// PodENIResource is what a pod with security groups of its own requests.
const PodENIResource corev1.ResourceName = "vpc.amazonaws.com/pod-eni"

// The objects in kube-system that tell which CNI runs.
const (
	DaemonSetName       = "aws-node"
	CiliumConfigMapName = "cilium-config"
)

// ConfigFor returns the settings of the CNI that an image runs in a cluster
// with these objects, either of which may be nil.
func ConfigFor(image ec2.Image, awsNode *appsv1.DaemonSet, cilium *corev1.ConfigMap) Config {
	switch {
	case image.Family == ec2.Windows:
		return Defaults(Windows)
	case awsNode != nil && len(awsNode.Spec.Template.Spec.Containers) > 0:
		containers := awsNode.Spec.Template.Spec.Containers
		i := max(0, slices.IndexFunc(containers, func(c corev1.Container) bool { return c.Name == DaemonSetName }))
		return ParseEnv(containers[i].Env)
	case cilium != nil && cilium.Data["ipam"] == "eni":
		return Defaults(CiliumENI)
	}
	return Defaults(Overlay)
}

// AddressFor returns the address of a pod off the host's network, taking one if need be.
func (p *Pool) AddressFor(pod *corev1.Pod) (netip.Addr, error) {
	ownInterface := slices.ContainsFunc(pod.Spec.Containers, func(c corev1.Container) bool {
		_, ok := c.Resources.Requests[PodENIResource]
		return ok
	})
	if ownInterface {
		return p.AssignBranch(string(pod.UID))
	}
	return p.Assign(string(pod.UID))
}

// PodENIs returns how many pods may have an interface of their own.
func (p *Pool) PodENIs() int {
	if !p.config.PodENI {
		return 0
	}
	return BranchLimit(p.machine)
}

package ipamd

import (
	"net/netip"
	"regexp"
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/ec2"
)

// PodENIResource is what a pod with security groups of its own requests.
const PodENIResource corev1.ResourceName = "vpc.amazonaws.com/pod-eni"

// The objects in kube-system that tell which CNI runs.
const (
	DaemonSetName       = "aws-node"
	ciliumConfigMapName = "cilium-config"
)

// ConfigMaps returns the data of a ConfigMap in kube-system, or nil.
type ConfigMaps func(name string) map[string]string

// ConfigFor returns the settings of the CNI that an image runs in a cluster
// with these objects. awsNode may be nil.
func ConfigFor(image ec2.Image, awsNode *appsv1.DaemonSet, configMaps ConfigMaps) Config {
	switch {
	case image.Family == ec2.Windows:
		return Defaults(Windows)
	case awsNode != nil && len(awsNode.Spec.Template.Spec.Containers) > 0:
		containers := awsNode.Spec.Template.Spec.Containers
		i := max(0, slices.IndexFunc(containers, func(c corev1.Container) bool { return c.Name == DaemonSetName }))
		return ParseEnv(environment(containers[i], configMaps)).asOf(containers[i].Image)
	case configMaps(ciliumConfigMapName)["ipam"] == "eni":
		return Defaults(CiliumENI)
	}
	return Defaults(Overlay)
}

// environment lists a container's variables as the kubelet sets them. Of two
// with one name, the later wins.
func environment(container corev1.Container, configMaps ConfigMaps) []corev1.EnvVar {
	var env []corev1.EnvVar
	for _, from := range container.EnvFrom {
		if from.ConfigMapRef == nil {
			continue
		}
		for key, value := range configMaps(from.ConfigMapRef.Name) {
			env = append(env, corev1.EnvVar{Name: from.Prefix + key, Value: value})
		}
	}
	for _, v := range container.Env {
		if from := v.ValueFrom; from != nil && from.ConfigMapKeyRef != nil {
			v.Value = configMaps(from.ConfigMapKeyRef.Name)[from.ConfigMapKeyRef.Key]
		}
		env = append(env, v)
	}
	return env
}

var minorRelease = regexp.MustCompile(`:v?1\.(\d+)\.`)

// asOf switches off what the release in an image's tag does not have.
func (c Config) asOf(image string) Config {
	if tag := minorRelease.FindStringSubmatch(image); tag != nil {
		minor, _ := strconv.Atoi(tag[1])
		c.SubnetDiscovery, c.Exclusions = c.SubnetDiscovery && minor >= 18, minor >= 22
	}
	return c
}

// AddressFor returns the address of a pod that is not on the host's network, taking one if need be.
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
	return p.instanceType.BranchInterfaces()
}

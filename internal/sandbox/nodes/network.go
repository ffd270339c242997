package nodes

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/dovetail-autoscaler/dovetail/internal/world/ec2"
	"github.com/dovetail-autoscaler/dovetail/internal/world/ipamd"
)

const podENIResource corev1.ResourceName = "vpc.amazonaws.com/pod-eni"

var eniConfigs = schema.GroupVersionResource{Group: "crd.k8s.amazonaws.com", Version: "v1alpha1", Resource: "eniconfigs"}

// tendNetwork starts the CNI, or lets it take a step.
func (m *machine) tendNetwork(ctx context.Context, node *corev1.Node) error {
	if m.pool == nil {
		return m.startNetwork(ctx, node)
	}
	m.pool.SetCordoned(node.Spec.Unschedulable)
	if m.pool.Step() {
		m.grownAt = time.Now()
	}
	return nil
}

func (m *machine) startNetwork(ctx context.Context, node *corev1.Node) error {
	config, err := m.cniConfig(ctx)
	if err != nil {
		return err
	}
	self := ipamd.Node{InstanceID: m.instance.ID, MaxPods: m.spec.MaxPods, Cluster: m.Identity.Name}
	if config.CustomNetworking {
		eniConfig, err := m.Cluster.Dynamic.Resource(eniConfigs).Get(ctx, config.ENIConfigName(node.Labels, node.Annotations), metav1.GetOptions{})
		if err != nil {
			return err
		}
		self.PodSubnet, _, _ = unstructured.NestedString(eniConfig.Object, "spec", "subnet")
	}
	if m.pool, err = ipamd.Start(m.Account, self, config, m.timing); err != nil {
		return fmt.Errorf("starting the CNI: %w", err)
	}
	if config.PodENI {
		m.podENIs = ipamd.BranchLimit(m.instance.Type)
	}
	m.networkedAt = time.Now()
	return nil
}

// cniConfig reads the settings of the CNI that the cluster runs now.
func (m *machine) cniConfig(ctx context.Context) (ipamd.Config, error) {
	if m.instance.Image.Family == ec2.Windows {
		return ipamd.Defaults(ipamd.Windows), nil
	}
	daemon, err := m.Cluster.Client.AppsV1().DaemonSets(metav1.NamespaceSystem).Get(ctx, "aws-node", metav1.GetOptions{})
	if err == nil {
		containers := daemon.Spec.Template.Spec.Containers
		i := max(0, slices.IndexFunc(containers, func(c corev1.Container) bool { return c.Name == "aws-node" }))
		return ipamd.ParseEnv(containers[i].Env), nil
	}
	if !apierrors.IsNotFound(err) {
		return ipamd.Config{}, err
	}
	cilium, err := m.Cluster.Client.CoreV1().ConfigMaps(metav1.NamespaceSystem).Get(ctx, "cilium-config", metav1.GetOptions{})
	if err == nil && cilium.Data["ipam"] == "eni" {
		return ipamd.Defaults(ipamd.CiliumENI), nil
	}
	return ipamd.Defaults(ipamd.Overlay), unlessGone(err)
}

// addressFor returns a pod's address, taking one if need be.
func (m *machine) addressFor(pod *corev1.Pod) (netip.Addr, error) {
	ownInterface := slices.ContainsFunc(pod.Spec.Containers, func(c corev1.Container) bool {
		_, ok := c.Resources.Requests[podENIResource]
		return ok
	})
	switch {
	case pod.Spec.HostNetwork:
		return m.instance.Address, nil
	case ownInterface:
		return m.pool.AssignBranch(string(pod.UID))
	}
	return m.pool.Assign(string(pod.UID))
}

package nodes

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/ipamd"
)

var eniConfigs = schema.GroupVersionResource{Group: "crd.k8s.amazonaws.com", Version: "v1alpha1", Resource: "eniconfigs"}

// tendNetwork starts the CNI, or lets it take a step.
func (m *machine) tendNetwork(ctx context.Context, node *corev1.Node) error {
	if m.pool == nil {
		return m.startNetwork(ctx, node)
	}
	m.pool.SetCordoned(node.Spec.Unschedulable)
	if m.steppedAt = time.Now(); m.pool.Step() {
		m.grownAt = m.steppedAt
	}
	return nil
}

func (m *machine) startNetwork(ctx context.Context, node *corev1.Node) error {
	config, err := m.cniConfig(ctx)
	if err != nil {
		return err
	}
	self := ipamd.Node{InstanceID: m.instance.ID, MaxPods: m.spec.MaxPods}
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
	m.networkedAt = time.Now()
	return nil
}

// cniConfig reads the settings of the CNI that the cluster runs now.
func (m *machine) cniConfig(ctx context.Context) (ipamd.Config, error) {
	daemon, err := m.Cluster.Client.AppsV1().DaemonSets(metav1.NamespaceSystem).Get(ctx, ipamd.DaemonSetName, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		daemon, err = nil, nil
	}
	config := ipamd.ConfigFor(m.instance.Image, daemon, func(name string) map[string]string {
		configMap, failure := m.Cluster.Client.CoreV1().ConfigMaps(metav1.NamespaceSystem).Get(ctx, name, metav1.GetOptions{})
		if failure != nil {
			err = errors.Join(err, unlessGone(failure))
			return nil
		}
		return configMap.Data
	})
	return config, err
}

// addressFor returns a pod's address, taking one if need be.
func (m *machine) addressFor(pod *corev1.Pod) (netip.Addr, error) {
	if pod.Spec.HostNetwork {
		return m.instance.Address, nil
	}
	return m.pool.AddressFor(pod)
}

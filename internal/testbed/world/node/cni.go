package node

import (
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/ipamd"
)

// syncCNI starts the CNI if need be, and tells it whether the node is cordoned.
func (n *Node) syncCNI(object *corev1.Node) error {
	if n.pool == nil {
		if err := n.startCNI(object); err != nil {
			return fmt.Errorf("starting the CNI: %w", err)
		}
	}
	n.pool.SetCordoned(object.Spec.Unschedulable)
	return nil
}

func (n *Node) startCNI(object *corev1.Node) error {
	config, err := n.cniConfig()
	if err != nil {
		return err
	}
	self := ipamd.Node{InstanceID: n.instance.ID, MaxPods: n.spec.MaxPods}
	if config.CustomNetworking {
		eniConfig, err := n.api.ENIConfig(config.ENIConfigName(object.Labels, object.Annotations))
		if err != nil {
			return err
		}
		if eniConfig != nil {
			self.PodSubnet, _, _ = unstructured.NestedString(eniConfig.Object, "spec", "subnet") // Start refuses an empty one.
		}
	}
	if n.pool, err = ipamd.Start(n.shared.opts.Account, self, config, n.shared.timing); err != nil {
		return err
	}
	n.cniStartedAt, n.poolChangedAt = n.now, n.now
	return nil
}

// cniConfig reads the settings of the CNI that the cluster runs now.
func (n *Node) cniConfig() (ipamd.Config, error) {
	awsNode, err := n.api.DaemonSet(metav1.NamespaceSystem, ipamd.DaemonSetName)
	if err != nil {
		return ipamd.Config{}, err
	}
	config := ipamd.ConfigFor(n.instance.Image, awsNode, func(name string) map[string]string {
		configMap, readErr := n.api.ConfigMap(metav1.NamespaceSystem, name)
		if err = errors.Join(err, readErr); configMap == nil {
			return nil
		}
		return configMap.Data
	})
	return config, err
}

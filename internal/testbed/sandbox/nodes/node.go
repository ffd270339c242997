package nodes

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coordinationapply "k8s.io/client-go/applyconfigurations/coordination/v1"
	metaapply "k8s.io/client-go/applyconfigurations/meta/v1"

	"github.com/dovetail-autoscaler/dovetail/internal/testbed/sandbox/cluster"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/scenario"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/kubelet"
)

const (
	// leaseInterval is well within the control plane's grace period for nodes.
	leaseInterval = time.Minute

	unregisteredTaint = "karpenter.sh/unregistered"
)

// register creates the Node, not yet Ready. While another machine's Node holds
// the name, it fails.
func (m *machine) register(ctx context.Context) error {
	if err := m.Account.NodeCall(); err != nil {
		return err
	}
	node := m.spec.Object(m.instance, time.Now())
	node.Status.NodeInfo.KubeletVersion = m.KubeletVersion
	node, err := m.Cluster.Client.CoreV1().Nodes().Create(ctx, node, metav1.CreateOptions{})
	// An earlier try may have worked although its answer was lost.
	if known := m.Cluster.Node(m.spec.Name); apierrors.IsAlreadyExists(err) && known != nil && known.Spec.ProviderID == m.spec.ProviderID {
		node, err = known, nil
	}
	if err != nil {
		return err
	}
	m.uid, m.renewedAt = node.UID, time.Now()
	return nil
}

// agentsStarted reports whether the daemons that finish a node have had their time.
func (m *machine) agentsStarted() bool {
	return m.pool != nil && time.Since(m.networkedAt) >= m.Behaviour.AgentTime.Std()
}

// setStatus brings the Node's readiness and resources up to date. Unknown is
// what the node controller would set, were its grace period not so long here.
func (m *machine) setStatus(ctx context.Context, node *corev1.Node, ready corev1.ConditionStatus) error {
	status := kubelet.Status{Ready: ready, Devices: m.agentsStarted() && !m.never[scenario.AdvertiseDevices]}
	if status.Devices {
		status.PodENIs = m.pool.PodENIs()
	}
	// Only the conditions are changed in place, and the cached Node must not be.
	node = new(*node)
	node.Status.Conditions = slices.Clone(node.Status.Conditions)
	if node.ResourceVersion == m.written || !m.spec.SetStatus(node, status, time.Now()) {
		return nil
	}
	_, err := m.Cluster.Client.CoreV1().Nodes().UpdateStatus(ctx, node, metav1.UpdateOptions{})
	return m.wrote(node, err)
}

// wrote notes the outcome of an update. After a conflict a newer version is on its way too.
func (m *machine) wrote(base *corev1.Node, err error) error {
	if err = unlessGone(err); err == nil {
		m.written = base.ResourceVersion
	}
	return err
}

// liftStartupTaints does what the daemons that own those taints would.
func (m *machine) liftStartupTaints(ctx context.Context, node *corev1.Node) error {
	// Until the controller has registered the node, it may put the taints back.
	unregistered := slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == unregisteredTaint })
	if len(node.Spec.Taints) == 0 || unregistered || !m.agentsStarted() || m.never[scenario.LoseStartupTaints] || node.ResourceVersion == m.written {
		return nil
	}
	keys := m.Cluster.StartupTaints(m.spec.ProviderID)
	isStartup := func(t corev1.Taint) bool { return slices.Contains(keys, t.Key) }
	if !slices.ContainsFunc(node.Spec.Taints, isStartup) {
		return nil
	}
	node = node.DeepCopy()
	node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, isStartup)
	_, err := m.Cluster.Client.CoreV1().Nodes().Update(ctx, node, metav1.UpdateOptions{})
	return m.wrote(node, err)
}

func (m *machine) renewLease(ctx context.Context) error {
	if time.Since(m.renewedAt) < leaseInterval {
		return nil
	}
	lease := coordinationapply.Lease(m.spec.Name, corev1.NamespaceNodeLease).
		WithOwnerReferences(metaapply.OwnerReference().WithAPIVersion("v1").WithKind("Node").WithName(m.spec.Name).WithUID(m.uid)).
		WithSpec(coordinationapply.LeaseSpec().WithHolderIdentity(m.spec.Name).WithRenewTime(metav1.NowMicro()))
	opts := metav1.ApplyOptions{FieldManager: cluster.FieldManager, Force: true}
	if _, err := m.Cluster.Client.CoordinationV1().Leases(corev1.NamespaceNodeLease).Apply(ctx, lease, opts); err != nil {
		return err
	}
	m.renewedAt = time.Now()
	return nil
}

// furnish creates the CSINode and the static pods' mirrors, once.
func (m *machine) furnish(ctx context.Context, node *corev1.Node) error {
	if m.furnished {
		return nil
	}
	_, err := m.Cluster.Client.StorageV1().CSINodes().Create(ctx, kubelet.CSINode(node, m.instance), metav1.CreateOptions{})
	if unlessExists(err) != nil {
		return err
	}
	for _, static := range m.Behaviour.StaticPods {
		mirror := kubelet.MirrorPod(node, static.Name, corev1.ResourceList{corev1.ResourceCPU: static.CPU, corev1.ResourceMemory: static.Memory})
		_, err := m.Cluster.Client.CoreV1().Pods(mirror.Namespace).Create(ctx, mirror, metav1.CreateOptions{})
		if unlessExists(err) != nil {
			return err
		}
	}
	m.furnished = true
	return nil
}

package nodes

import (
	"context"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coordinationapply "k8s.io/client-go/applyconfigurations/coordination/v1"
	metaapply "k8s.io/client-go/applyconfigurations/meta/v1"

	"github.com/dovetail-autoscaler/dovetail/internal/sandbox/cluster"
	"github.com/dovetail-autoscaler/dovetail/internal/scenario"
)

const (
	// leaseInterval is well within the control plane's grace period for nodes.
	leaseInterval = time.Minute

	ebsDriver         = "ebs.csi.aws.com"
	ebsZoneLabel      = "topology.ebs.csi.aws.com/zone"
	unregisteredTaint = "karpenter.sh/unregistered"
)

// register creates the Node, not yet Ready. While another machine's Node holds
// the name, it fails.
func (m *machine) register(ctx context.Context) error {
	if err := m.Account.NodeCall(); err != nil {
		return err
	}
	labels := maps.Clone(m.spec.Labels)
	labels[ebsZoneLabel] = m.instance.Zone
	nodes := m.Cluster.Client.CoreV1().Nodes()
	node, err := nodes.Create(ctx, &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: m.spec.Name, Labels: labels},
		Spec:       corev1.NodeSpec{ProviderID: m.spec.ProviderID, Taints: m.spec.Taints},
		Status: corev1.NodeStatus{
			Capacity: m.advertised(m.spec.Capacity), Allocatable: m.advertised(m.spec.Allocatable),
			Conditions: []corev1.NodeCondition{
				nodeCondition(corev1.NodeMemoryPressure, corev1.ConditionFalse, "KubeletHasSufficientMemory"),
				nodeCondition(corev1.NodeDiskPressure, corev1.ConditionFalse, "KubeletHasNoDiskPressure"),
				nodeCondition(corev1.NodePIDPressure, corev1.ConditionFalse, "KubeletHasSufficientPID"),
				readyCondition(corev1.ConditionFalse),
			},
			Addresses: []corev1.NodeAddress{
				{Type: corev1.NodeInternalIP, Address: m.instance.Address.String()},
				{Type: corev1.NodeInternalDNS, Address: m.instance.Name},
			},
			NodeInfo: corev1.NodeSystemInfo{
				KubeletVersion: m.KubeletVersion, Architecture: labels[corev1.LabelArchStable], OperatingSystem: labels[corev1.LabelOSStable],
			},
		},
	}, metav1.CreateOptions{})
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

func nodeCondition(kind corev1.NodeConditionType, status corev1.ConditionStatus, reason string) corev1.NodeCondition {
	now := metav1.Now()
	return corev1.NodeCondition{Type: kind, Status: status, Reason: reason, LastHeartbeatTime: now, LastTransitionTime: now}
}

func readyCondition(status corev1.ConditionStatus) corev1.NodeCondition {
	return nodeCondition(corev1.NodeReady, status, map[corev1.ConditionStatus]string{
		corev1.ConditionTrue: "KubeletReady", corev1.ConditionFalse: "KubeletNotReady", corev1.ConditionUnknown: "NodeStatusUnknown",
	}[status])
}

// agentsStarted reports whether the daemons that finish a node have had their time.
func (m *machine) agentsStarted() bool {
	return m.pool != nil && time.Since(m.networkedAt) >= m.Behaviour.AgentTime.Std()
}

// advertised returns the resources that the node shows by now.
func (m *machine) advertised(all corev1.ResourceList) corev1.ResourceList {
	list := maps.Clone(all)
	if !m.agentsStarted() || m.never[scenario.AdvertiseDevices] {
		for name := range m.spec.Devices {
			delete(list, name)
		}
	} else if m.podENIs > 0 {
		list[podENIResource] = *resource.NewQuantity(int64(m.podENIs), resource.DecimalSI)
	}
	return list
}

// setStatus brings the Node's readiness and resources up to date. Unknown is
// what the node controller would set, were its grace period not so long here.
func (m *machine) setStatus(ctx context.Context, node *corev1.Node, ready corev1.ConditionStatus) error {
	allocatable := m.advertised(m.spec.Allocatable)
	changed := cluster.NodeReadiness(node) != ready
	if node.ResourceVersion == m.written || !changed && len(node.Status.Allocatable) >= len(allocatable) {
		return nil
	}
	node = node.DeepCopy()
	node.Status.Capacity, node.Status.Allocatable = m.advertised(m.spec.Capacity), allocatable
	for i, condition := range node.Status.Conditions {
		if changed && condition.Type == corev1.NodeReady {
			node.Status.Conditions[i] = readyCondition(ready)
		}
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
func (m *machine) furnish(ctx context.Context) error {
	if m.furnished {
		return nil
	}
	owners := []metav1.OwnerReference{{APIVersion: "v1", Kind: "Node", Name: m.spec.Name, UID: m.uid, Controller: new(true)}}
	_, err := m.Cluster.Client.StorageV1().CSINodes().Create(ctx, &storagev1.CSINode{
		ObjectMeta: metav1.ObjectMeta{Name: m.spec.Name, OwnerReferences: owners},
		Spec: storagev1.CSINodeSpec{Drivers: []storagev1.CSINodeDriver{{
			Name: ebsDriver, NodeID: m.instance.ID, TopologyKeys: []string{corev1.LabelTopologyZone, ebsZoneLabel},
			Allocatable: &storagev1.VolumeNodeResources{Count: new(m.volumeLimit())},
		}}},
	}, metav1.CreateOptions{})
	if unlessExists(err) != nil {
		return err
	}
	for _, static := range m.Behaviour.StaticPods {
		_, err := m.Cluster.Client.CoreV1().Pods(metav1.NamespaceSystem).Create(ctx, mirrorPod(static, owners), metav1.CreateOptions{})
		if unlessExists(err) != nil {
			return err
		}
	}
	m.furnished = true
	return nil
}

// volumeLimit leaves out the root volume, and the further interfaces that share its slots.
func (m *machine) volumeLimit() int32 {
	limit := m.instance.Type.EBS.Attachments - 1
	if m.instance.Type.EBS.SharedLimit {
		limit -= len(m.instance.Interfaces) - 1
	}
	return int32(max(1, limit)) //nolint:gosec // no type attaches more than a few hundred
}

func mirrorPod(static scenario.StaticPod, node []metav1.OwnerReference) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Name: static.Name + "-" + node[0].Name, OwnerReferences: node,
			Annotations: map[string]string{corev1.MirrorPodAnnotationKey: static.Name, "kubernetes.io/config.source": "file"},
		},
		Spec: corev1.PodSpec{
			NodeName: node[0].Name, HostNetwork: true, PriorityClassName: "system-node-critical",
			Tolerations: []corev1.Toleration{{Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute}},
			Containers: []corev1.Container{{
				Name: "main", Image: "example.com/" + static.Name,
				Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceCPU: static.CPU, corev1.ResourceMemory: static.Memory}},
			}},
		},
	}
}

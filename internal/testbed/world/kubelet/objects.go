package kubelet

import (
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/ec2"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/ipamd"
)

const (
	ebsDriver    = "ebs.csi.aws.com"
	ebsZoneLabel = "topology.ebs.csi.aws.com/zone"
)

// Object returns the Node as it is first created: not Ready, and without devices.
func (n Node) Object(instance ec2.Instance, now time.Time) *corev1.Node {
	labels := maps.Clone(n.Labels)
	labels[ebsZoneLabel] = instance.Zone
	node := &corev1.Node{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Node"},
		ObjectMeta: metav1.ObjectMeta{Name: n.Name, Labels: labels},
		Spec:       corev1.NodeSpec{ProviderID: n.ProviderID, Taints: slices.Clone(n.Taints)},
		Status: corev1.NodeStatus{
			Conditions: []corev1.NodeCondition{
				condition(corev1.NodeMemoryPressure, corev1.ConditionFalse, "KubeletHasSufficientMemory", now),
				condition(corev1.NodeDiskPressure, corev1.ConditionFalse, "KubeletHasNoDiskPressure", now),
				condition(corev1.NodePIDPressure, corev1.ConditionFalse, "KubeletHasSufficientPID", now),
			},
			Addresses: []corev1.NodeAddress{
				{Type: corev1.NodeInternalIP, Address: instance.Address.String()},
				{Type: corev1.NodeInternalDNS, Address: instance.Name},
			},
			NodeInfo: corev1.NodeSystemInfo{Architecture: labels[corev1.LabelArchStable], OperatingSystem: labels[corev1.LabelOSStable]},
		},
	}
	node.Status, _ = n.UpdatedStatus(node.Status, Status{Ready: corev1.ConditionFalse}, now)
	return node
}

func condition(kind corev1.NodeConditionType, status corev1.ConditionStatus, reason string, now time.Time) corev1.NodeCondition {
	return corev1.NodeCondition{Type: kind, Status: status, Reason: reason, LastHeartbeatTime: metav1.NewTime(now), LastTransitionTime: metav1.NewTime(now)}
}

// A Status is what changes in a Node's status as its instance starts and fails.
type Status struct {
	Ready corev1.ConditionStatus
	// Devices reports that the device plugins run. PodENIs counts only then.
	Devices bool
	PodENIs int
	// WithoutPlugin lists the devices whose plugin does not run even then.
	WithoutPlugin []corev1.ResourceName
}

var readyReasons = map[corev1.ConditionStatus]string{
	corev1.ConditionTrue: "KubeletReady", corev1.ConditionFalse: "KubeletNotReady", corev1.ConditionUnknown: "NodeStatusUnknown",
}

// UpdatedStatus returns a Node's status with its readiness and resources up to
// date, and whether either changed. It leaves the old status as it is. A resource
// that was advertised once stays.
func (n Node) UpdatedStatus(status corev1.NodeStatus, s Status, now time.Time) (updated corev1.NodeStatus, changed bool) {
	if n.lacksResources(status.Allocatable, s) {
		status.Capacity, status.Allocatable, changed = n.advertised(n.Capacity, s), n.advertised(n.Allocatable, s), true
	}
	isReady := func(c corev1.NodeCondition) bool { return c.Type == corev1.NodeReady }
	if i := slices.IndexFunc(status.Conditions, isReady); i < 0 || status.Conditions[i].Status != s.Ready {
		status.Conditions = slices.DeleteFunc(slices.Clone(status.Conditions), isReady)
		status.Conditions, changed = append(status.Conditions, condition(corev1.NodeReady, s.Ready, readyReasons[s.Ready], now)), true
	}
	return status, changed
}

// lacksResources reports whether a Node's allocatable lacks a resource that it should have by now.
func (n Node) lacksResources(allocatable corev1.ResourceList, s Status) bool {
	if len(allocatable) == 0 && len(n.Allocatable) > 0 {
		return true
	}
	if !s.Devices {
		return false
	}
	for name := range n.Devices {
		if _, ok := allocatable[name]; !ok && !slices.Contains(s.WithoutPlugin, name) {
			return true
		}
	}
	_, hasPodENIs := allocatable[ipamd.PodENIResource]
	return s.PodENIs > 0 && !hasPodENIs
}

func (n Node) advertised(all corev1.ResourceList, s Status) corev1.ResourceList {
	list := corev1.ResourceList{}
	maps.Copy(list, all)
	for name := range n.Devices {
		if !s.Devices || slices.Contains(s.WithoutPlugin, name) {
			delete(list, name)
		}
	}
	if s.Devices && s.PodENIs > 0 {
		list[ipamd.PodENIResource] = count(s.PodENIs)
	}
	return list
}

// OwnedBy returns the ownerReferences of an object that goes with its Node.
func OwnedBy(node *corev1.Node) []metav1.OwnerReference {
	return []metav1.OwnerReference{{APIVersion: "v1", Kind: "Node", Name: node.Name, UID: node.UID, Controller: new(true)}}
}

// CSINode returns what the EBS driver registers. Its limit leaves out the root
// volume, and the further interfaces that share its slots.
func CSINode(node *corev1.Node, instance ec2.Instance) *storagev1.CSINode {
	limit := instance.Type.EBS.Attachments - 1
	if instance.Type.EBS.SharedLimit {
		limit -= len(instance.Interfaces) - 1
	}
	return &storagev1.CSINode{
		TypeMeta:   metav1.TypeMeta{APIVersion: "storage.k8s.io/v1", Kind: "CSINode"},
		ObjectMeta: metav1.ObjectMeta{Name: node.Name, OwnerReferences: OwnedBy(node)},
		Spec: storagev1.CSINodeSpec{Drivers: []storagev1.CSINodeDriver{{
			Name: ebsDriver, NodeID: instance.ID, TopologyKeys: []string{corev1.LabelTopologyZone, ebsZoneLabel},
			Allocatable: &storagev1.VolumeNodeResources{Count: new(int32(max(1, limit)))}, //nolint:gosec // No type attaches more than a few hundred.
		}}},
	}
}

// MirrorPod returns the mirror of a static pod on the host's network.
func MirrorPod(node *corev1.Node, name string, requests corev1.ResourceList) *corev1.Pod {
	return &corev1.Pod{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"},
		ObjectMeta: metav1.ObjectMeta{
			Namespace: metav1.NamespaceSystem, Name: name + "-" + node.Name, OwnerReferences: OwnedBy(node),
			Annotations: map[string]string{corev1.MirrorPodAnnotationKey: name, "kubernetes.io/config.source": "file"},
		},
		Spec: corev1.PodSpec{
			NodeName: node.Name, HostNetwork: true, PriorityClassName: "system-node-critical",
			Tolerations: []corev1.Toleration{{Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute}},
			Containers:  []corev1.Container{{Name: "main", Image: "example.com/" + name, Resources: corev1.ResourceRequirements{Requests: requests}}},
		},
	}
}

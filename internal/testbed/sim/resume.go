package sim

import (
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"testing/fstest"
	"time"

	corev1 "k8s.io/api/core/v1"

	awsv1 "github.com/dovetail-autoscaler/dovetail/api/aws/v1"
	karpv1 "github.com/dovetail-autoscaler/dovetail/api/karpenter/v1"
	"github.com/dovetail-autoscaler/dovetail/internal/cloud/catalog"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/frontend/capture"
	"github.com/dovetail-autoscaler/dovetail/internal/frontend/manifest"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/scenario"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/sim/kube"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/ec2"
)

// warmUp is how long a saved cluster's machines run, with no controller, before
// the snapshot's time. Their pods then have addresses and are ready.
const warmUp = 10 * time.Minute

// LeftAlone returns the scenario in which nothing happens to a cluster for a
// while. Its nodes and pods take about as long to start as real ones.
func LeftAlone(name string, length time.Duration) (*scenario.Scenario, error) {
	if length <= 0 {
		return nil, fmt.Errorf("a run cannot last %v", length)
	}
	text := fmt.Appendf(nil, `version: 1
description: A saved cluster is left to itself.
nodes: {bootTime: 45s, agentTime: 15s, podStartTime: 5s}
timeline: [measure: true, report: the start, wait: {for: %v}]`, length)
	s, err := scenario.Load(fstest.MapFS{"saved.yaml": {Data: text}}, "saved.yaml")
	if err == nil {
		s.Name = name
	}
	return s, err
}

// savedSubnets returns the subnets in the VPCs that a saved cluster's classes
// use. They keep their sizes and get new ranges, since those of VPCs may overlap.
func savedSubnets(saved *capture.Capture) ([]scenario.Subnet, error) {
	vpcs := map[string]bool{}
	for _, class := range manifest.All[*awsv1.EC2NodeClass](saved.Objects) {
		for _, s := range saved.Inventory.Subnets {
			vpcs[s.VPC] = vpcs[s.VPC] || slices.ContainsFunc(class.Status.Subnets, func(own awsv1.Subnet) bool { return own.ID == s.ID })
		}
	}
	var subnets []scenario.Subnet
	for _, s := range saved.Inventory.Subnets {
		// Local Zones and Outposts have longer names, and are not modelled.
		if !vpcs[s.VPC] || len(s.Zone) != len(saved.Inventory.Catalog.Region)+1 {
			continue
		}
		bits := 16
		if cidr, err := netip.ParsePrefix(s.CIDR); err == nil {
			bits = max(bits, cidr.Bits())
		}
		subnets = append(subnets, scenario.Subnet{ID: s.ID, Zone: s.Zone, CIDR: fmt.Sprintf("10.%d.0.0/%d", len(subnets), bits), Tags: s.Tags})
	}
	switch {
	case len(subnets) == 0:
		return nil, errors.New("none of its EC2NodeClasses has a subnet")
	case len(subnets) > scenario.MaxSubnets:
		return nil, fmt.Errorf("its VPCs have %d subnets, and the limit is %d", len(subnets), scenario.MaxSubnets)
	}
	return subnets, nil
}

func setSpotPrices(account *ec2.Account, saved *catalog.Catalog) {
	for instanceType, byZone := range saved.Spot {
		for zone, price := range byZone {
			if drawn := account.Price(instanceType, zone, ec2.Spot); drawn > 0 {
				account.SetSpotFactor(instanceType, zone, price/drawn)
			}
		}
	}
}

// resume rebuilds a saved cluster in a world whose clock is warmUp behind it.
func (w *world) resume(saved *capture.Capture) error {
	objects := make([]manifest.Object, len(saved.Objects))
	for i, object := range saved.Objects {
		objects[i] = object.DeepCopyObject().(manifest.Object)
	}
	w.restoreSettings(objects)
	w.Step(w.Now())
	start := w.autoscaler.Stop()

	claims := map[string]*karpv1.NodeClaim{}
	for _, claim := range manifest.All[*karpv1.NodeClaim](objects) {
		claims[claim.Status.ProviderID] = claim
	}
	owners := map[*corev1.Node]*karpv1.NodeClaim{}
	nodes := slices.DeleteFunc(manifest.All[*corev1.Node](objects), func(node *corev1.Node) bool {
		owners[node] = claims[node.Spec.ProviderID]
		err := w.restoreNode(saved, node, owners[node])
		if err != nil {
			w.warn(fmt.Sprintf("node %s is left out, and its pods need another: %v", node.Name, err))
		}
		return err != nil
	})
	w.cluster.RestorePods(slices.Concat(manifest.All[*corev1.Pod](objects), replicasOf(saved)))
	for w.Step(saved.Time) {
	}
	for _, node := range nodes {
		if claim := owners[node]; claim != nil {
			w.autoscaler.Adopt(claim, node)
		}
	}
	w.autoscaler.Recall(saved.Memory)
	start()
	return w.fillSubnets(saved.Inventory.Subnets)
}

// restoreSettings adds all but nodes, claims and pods.
func (w *world) restoreSettings(objects []manifest.Object) {
	for _, object := range objects {
		switch object.GetObjectKind().GroupVersionKind().Kind {
		case "Node", karpv1.KindNodeClaim, "Pod", "CSINode", "Deployment", "ReplicaSet", "StatefulSet", "Job":
			continue
		}
		if class, ok := object.(*awsv1.EC2NodeClass); ok {
			if len(class.Status.CapacityReservations) > 0 {
				w.warn("the simulator has no capacity reservations: reserved nodes count as on-demand")
			}
			class.Status.CapacityReservations, class.Spec.SubnetSelectorTerms = nil, nil
			for _, subnet := range class.Status.Subnets {
				class.Spec.SubnetSelectorTerms = append(class.Spec.SubnetSelectorTerms, awsv1.SubnetSelectorTerm{ID: subnet.ID})
			}
		}
		w.cluster.Restore(object)
	}
}

// restoreNode gives a node a new instance of its type and a machine. claim may be nil.
func (w *world) restoreNode(saved *capture.Capture, node *corev1.Node, claim *karpv1.NodeClaim) error {
	kind, known := w.account.Catalog().Type(node.Labels[corev1.LabelInstanceTypeStable])
	switch {
	case !known:
		return errors.New("its instance type is not known")
	case node.DeletionTimestamp != nil || claim != nil && claim.DeletionTimestamp != nil:
		return errors.New("it is being deleted")
	}
	spec := ec2.LaunchSpec{Type: kind.Name, Subnet: w.subnetOf(saved, node), CapacityType: ec2.OnDemand}
	if node.Labels[model.LabelCapacityType] == model.Spot || node.Labels["eks.amazonaws.com/capacityType"] == "SPOT" {
		spec.CapacityType = ec2.Spot
	}
	if claim != nil && claim.Labels[model.LabelCapacityType] == model.Reserved {
		claim.Labels[model.LabelCapacityType], node.Labels[model.LabelCapacityType] = model.OnDemand, model.OnDemand
	}
	spec.Data.ImageID = "ami-saved-" + kind.Arch
	if !slices.ContainsFunc(w.account.Images(), func(image ec2.Image) bool { return image.ID == spec.Data.ImageID }) {
		w.account.AddImage(ec2.Image{ID: spec.Data.ImageID, Arch: kind.Arch})
	}
	instance, err := w.account.Launch(spec)
	if err != nil {
		return err
	}
	var startupTaints []corev1.Taint
	if claim != nil {
		startupTaints = claim.Spec.StartupTaints
	}
	w.machines.Adopt(instance, node, startupTaints)
	return nil
}

// subnetOf returns the saved subnet of a node's instance, or else the roomiest of its zone.
func (w *world) subnetOf(saved *capture.Capture, node *corev1.Node) string {
	for _, instance := range saved.Inventory.Instances {
		if instance.ID == kube.InstanceID(node.Spec.ProviderID) {
			return instance.Subnet
		}
	}
	var roomiest ec2.Subnet
	for _, subnet := range w.account.Subnets() {
		if subnet.Zone == node.Labels[corev1.LabelTopologyZone] && subnet.Free > roomiest.Free {
			roomiest = subnet
		}
	}
	return roomiest.ID
}

func replicasOf(saved *capture.Capture) []*corev1.Pod {
	var pods []*corev1.Pod
	for _, replicas := range saved.Replicas {
		for _, name := range replicas.Names {
			pod := *replicas.Pod
			pod.Name, pod.Labels = name, maps.Clone(pod.Labels)
			pods = append(pods, &pod)
		}
	}
	return pods
}

// fillSubnets has outside tenants take what the saved subnets had in use beyond the cluster's own.
func (w *world) fillSubnets(saved []catalog.Subnet) error {
	for _, subnet := range w.account.Subnets() {
		was := saved[slices.IndexFunc(saved, func(s catalog.Subnet) bool { return s.ID == subnet.ID })]
		if _, err := w.account.TakeAddresses(subnet.ID, subnet.Free-was.Free); err != nil {
			return err
		}
	}
	return nil
}

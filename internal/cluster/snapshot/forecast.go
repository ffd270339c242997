package snapshot

import (
	"cmp"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"

	awsv1 "github.com/dovetail-autoscaler/dovetail/api/aws/v1"
	karpv1 "github.com/dovetail-autoscaler/dovetail/api/karpenter/v1"
	"github.com/dovetail-autoscaler/dovetail/internal/cloud"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

// A NodeForecast is what a NodeClaim records of the instance that EC2 made for it.
type NodeForecast struct {
	// Labels is the NodeClaim's whole set: its own, the type's and the offering's.
	Labels map[string]string
	// Capacity and Allocatable are forecasts. They are nil for an unknown type.
	Capacity, Allocatable corev1.ResourceList
}

// Forecast predicts the node that an instance will become. For a type that the
// NodeClaim's class does not know, it gives only what the instance itself tells.
func (s *Store) Forecast(claim *karpv1.NodeClaim, instance cloud.Instance) NodeForecast {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.refresh()
	fromInstance := map[string]string{
		corev1.LabelInstanceTypeStable: instance.Type, corev1.LabelTopologyZone: instance.Zone, karpv1.LabelCapacityType: instance.CapacityType,
	}
	if instance.Partition > 0 {
		fromInstance[awsv1.LabelPlacementGroupPartition] = strconv.Itoa(instance.Partition)
	}
	cc := constraintsOf(claim)
	t := cc.asLaunched(s.forecastFor(claim.Labels[karpv1.LabelNodePool], claim.Spec.NodeClassRef.Name).Type(instance.Type))
	if t == nil {
		return NodeForecast{Labels: merged(cc.labels, claim.Labels, fromInstance)}
	}
	return NodeForecast{
		Labels:      merged(t.Labels, cc.offeringLabels(t, instance), cc.labels, claim.Labels, fromInstance),
		Capacity:    nodeResources(withPodLimit(t.Capacity, maxPodsOf(claim))),
		Allocatable: nodeResources(withPodLimit(t.Allocatable, maxPodsOf(claim))),
	}
}

func (cc *claimConstraints) offeringLabels(t *model.InstanceType, instance cloud.Instance) map[string]string {
	at := slices.IndexFunc(t.Offerings, func(o model.Offering) bool {
		return o.Zone == instance.Zone && o.CapacityType == instance.CapacityType &&
			(o.Reservation == "" || cmp.Or(instance.Reservation, o.Reservation) == o.Reservation) && cc.allows(model.Choice{Type: t, Offering: o})
	})
	if at < 0 {
		return nil
	}
	return t.Offerings[at].Labels
}

package bill

import (
	"cmp"
	"strings"

	corev1 "k8s.io/api/core/v1"

	awsv1 "github.com/dovetail-autoscaler/dovetail/api/aws/v1"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

// An Instance is all that the bill depends on of one instance.
type Instance struct {
	Type, Zone string
	// Price is its list or spot price, in dollars an hour.
	Price float64
	// OnDemand is false for spot, and for a capacity reservation, which is paid for elsewhere.
	OnDemand bool
	// Standard reports Linux with shared tenancy, which is what the stated Reserved Instances are for.
	Standard bool
}

// OfNodes returns the nodes' instances.
func OfNodes(nodes []*model.Node) []Instance {
	instances := make([]Instance, len(nodes))
	for i, n := range nodes {
		instances[i] = newInstance(n.InstanceType(), n.Zone(), n.CapacityType(), n.Price, n.Labels)
	}
	return instances
}

// OfLaunches returns the instances that the launches are planned to get.
func OfLaunches(launches []model.Launch) []Instance {
	instances := make([]Instance, len(launches))
	for i, l := range launches {
		instances[i] = OfChoice(l.Choices[0], l.Labels)
	}
	return instances
}

// OfChoice returns the instance that a launch with those labels would get.
func OfChoice(c model.Choice, labels map[string]string) Instance {
	in := newInstance(c.Type.Name, c.Offering.Zone, c.Offering.CapacityType, c.Offering.Price, c.Type.Labels)
	in.Standard = in.Standard && isStandard(labels)
	return in
}

func newInstance(instanceType, zone, capacityType string, price float64, labels map[string]string) Instance {
	return Instance{
		Type: instanceType, Zone: zone, Price: price,
		OnDemand: capacityType != model.Spot && capacityType != model.Reserved,
		Standard: isStandard(labels),
	}
}

func isStandard(labels map[string]string) bool {
	return labels[corev1.LabelOSStable] != string(corev1.Windows) && labels[awsv1.LabelInstanceTenancy] != awsv1.TenancyDedicated
}

func compare(a, b Instance) int {
	standard := func(in Instance) int {
		if in.Standard {
			return 0
		}
		return 1
	}
	return cmp.Or(cmp.Compare(a.Price, b.Price), cmp.Compare(a.Type, b.Type), cmp.Compare(a.Zone, b.Zone), standard(a)-standard(b))
}

// Rate returns how much of a commitment's amount an instance uses, or zero if it cannot use any.
func Rate(c *model.Commitment, in Instance) float64 {
	switch family, _, _ := strings.Cut(in.Type, "."); {
	case !in.OnDemand || in.Price <= 0, isReservation(c) && !in.Standard, c.Zone != "" && c.Zone != in.Zone, c.Family != "" && c.Family != family:
		return 0
	case c.Rates != nil:
		return c.Rates[in.Type]
	default:
		return in.Price * (1 - c.Discount)
	}
}

func isReservation(c *model.Commitment) bool {
	return c.Kind == model.ZonalReservedInstances || c.Kind == model.RegionalReservedInstances
}

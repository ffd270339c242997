package forecast

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"

	awsv1 "github.com/dovetail-autoscaler/dovetail/api/aws/v1"
	"github.com/dovetail-autoscaler/dovetail/internal/cloud/catalog"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

// reservedDiscount makes capacity that is already paid for all but free, while
// smaller reserved types stay cheaper than larger ones.
const reservedDiscount = 1e7

// An offeringSource lists the ways to buy a type in a class's zones.
type offeringSource struct {
	cat  *catalog.Catalog
	opts Options
	// zones holds the zones that have a subnet.
	zones map[string]zone
	// reservations holds the usable ones by type name, sorted by ID.
	reservations map[string][]awsv1.CapacityReservation
}

// A zone holds the label sets that every type's offerings in it share: one for
// each placement group partition, or else just one.
type zone struct {
	onDemand, spot []map[string]string
}

func newOfferingSource(cat *catalog.Catalog, class *awsv1.EC2NodeClass, opts Options) *offeringSource {
	m := &offeringSource{cat: cat, opts: opts, zones: map[string]zone{}, reservations: map[string][]awsv1.CapacityReservation{}}
	for _, subnet := range class.Status.Subnets {
		m.zones[subnet.Zone] = zone{
			onDemand: placementLabels(subnet, model.OnDemand, opts.Partitions),
			spot:     placementLabels(subnet, model.Spot, opts.Partitions),
		}
	}
	if opts.ReservedCapacity {
		byID := func(a, b awsv1.CapacityReservation) int { return cmp.Compare(a.ID, b.ID) }
		for _, r := range slices.SortedFunc(slices.Values(class.Status.CapacityReservations), byID) {
			m.reservations[r.InstanceType] = append(m.reservations[r.InstanceType], r)
		}
	}
	return m
}

func placementLabels(subnet awsv1.Subnet, capacityType string, partitions int) []map[string]string {
	sets := make([]map[string]string, max(1, partitions))
	for i := range sets {
		sets[i] = map[string]string{corev1.LabelTopologyZone: subnet.Zone, model.LabelCapacityType: capacityType}
		if subnet.ZoneID != "" {
			sets[i][awsv1.LabelZoneID] = subnet.ZoneID
		}
		if partitions > 0 {
			sets[i][awsv1.LabelPlacementGroupPartition] = strconv.Itoa(i + 1)
		}
	}
	return sets
}

// offerings lists on-demand and spot zone by zone, then reservations. Those that
// have no price are listed apart.
func (m *offeringSource) offerings(t *catalog.InstanceType) (list, unpriced []model.Offering) {
	onDemand, spot := m.cat.OnDemand[t.Name], m.cat.Spot[t.Name]
	list = make([]model.Offering, 0, 2*min(len(t.Zones), len(m.zones)))
	add := func(zone, capacityType string, price float64, labelSets []map[string]string) {
		to := &list
		if price <= 0 {
			to = &unpriced
		}
		for _, labels := range labelSets {
			*to = append(*to, model.Offering{Zone: zone, CapacityType: capacityType, Price: price, Labels: labels})
		}
	}
	for _, name := range t.Zones {
		z := m.zones[name] // with no subnet there, it has no label sets
		add(name, model.OnDemand, onDemand, z.onDemand)
		if t.Spot {
			add(name, model.Spot, cmp.Or(spot[name], onDemand*m.opts.SpotShare), z.spot)
		}
	}
	for _, r := range m.reservations[t.Name] {
		list = append(list, m.reserved(r, onDemand)...)
	}
	return list, unpriced
}

// reserved needs no list price: some types are sold only in capacity blocks. A
// full or expiring reservation is listed with none available, so that the nodes
// already in it keep their price.
func (m *offeringSource) reserved(r awsv1.CapacityReservation, onDemand float64) []model.Offering {
	available := m.opts.Reservations[r.ID]
	if r.State == awsv1.ReservationStateExpiring {
		available = 0
	}
	listPrice := onDemand
	if r.ReservationType == awsv1.ReservationTypeCapacityBlock {
		listPrice = 0 // No commitment covers one.
	}
	var list []model.Offering
	for _, placement := range m.zones[r.AvailabilityZone].onDemand {
		labels := maps.Clone(placement)
		labels[model.LabelCapacityType] = model.Reserved
		labels[awsv1.LabelCapacityReservationID] = r.ID
		labels[awsv1.LabelCapacityReservationType] = cmp.Or(r.ReservationType, awsv1.ReservationTypeDefault)
		labels[awsv1.LabelCapacityReservationInterruptible] = strconv.FormatBool(r.Interruptible)
		list = append(list, model.Offering{
			Zone: r.AvailabilityZone, CapacityType: model.Reserved, Price: cmp.Or(onDemand, 1) / reservedDiscount,
			ListPrice: listPrice, Labels: labels, Reservation: r.ID, Available: available,
		})
	}
	return list
}

package aws

import (
	"context"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/arczonalshift"
	"github.com/aws/aws-sdk-go-v2/service/arczonalshift/types"

	"github.com/dovetail-autoscaler/dovetail/internal/cloud"
	"github.com/dovetail-autoscaler/dovetail/internal/cloud/catalog"
)

// Shifts lists the zones that the cluster is being shifted away from, by name.
func (p *Provider) Shifts(ctx context.Context) ([]cloud.Shift, error) {
	if p.clusterARN.Load() == nil {
		if err := p.readEKS(ctx); err != nil {
			return nil, err
		}
	}
	out, err := call(ctx, p.api, "arc-zonal-shift:GetManagedResource", p.api.shifts.GetManagedResource,
		&arczonalshift.GetManagedResourceInput{ResourceIdentifier: p.clusterARN.Load()})
	if err != nil {
		return nil, err
	}
	var shifts []cloud.Shift
	subnets := p.Inventory().Subnets
	add := func(status types.AppliedStatus, zoneID string, until time.Time) {
		i := slices.IndexFunc(subnets, func(s catalog.Subnet) bool { return s.ZoneID == zoneID })
		if i >= 0 && status == types.AppliedStatusApplied {
			shifts = append(shifts, cloud.Shift{Zone: subnets[i].Zone, Until: until})
		}
	}
	for _, s := range out.ZonalShifts {
		add(s.AppliedStatus, value(s.AwayFrom), value(s.ExpiryTime))
	}
	for _, s := range out.Autoshifts {
		add(types.AppliedStatus(s.AppliedStatus), value(s.AwayFrom), time.Time{})
	}
	return sortedUnique(shifts, func(s cloud.Shift) string { return s.Zone }), nil
}

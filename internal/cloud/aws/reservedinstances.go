package aws

import (
	"context"
	"math"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/dovetail-autoscaler/dovetail/internal/cloud"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

// listReservedInstances returns the region's Reserved Instances in every state. The call has no pages.
func (p *Provider) listReservedInstances(ctx context.Context) ([]listedCommitment, error) {
	out, err := call(ctx, p.api, "ec2:DescribeReservedInstances", p.api.ec2.DescribeReservedInstances, &ec2.DescribeReservedInstancesInput{})
	if err != nil {
		return nil, err
	}
	listed := make([]listedCommitment, len(out.ReservedInstances))
	for i, r := range out.ReservedInstances {
		listed[i] = reservedInstances(r)
	}
	return listed, nil
}

func reservedInstances(r types.ReservedInstances) listedCommitment {
	l := listedCommitment{state: string(r.State), starts: value(r.Start), Commitment: cloud.Commitment{
		ID: value(r.ReservedInstancesId), Kind: model.RegionalReservedInstances, PerHour: reservedPerHour(r),
		InstanceType: string(r.InstanceType), Count: count(r.InstanceCount), Ends: value(r.End),
	}}
	if r.Scope == types.ScopeAvailabilityZone {
		l.Kind, l.Zone = model.ZonalReservedInstances, value(r.AvailabilityZone)
	}
	switch {
	case !strings.HasPrefix(string(r.ProductDescription), linuxProduct): // it may end in " (Amazon VPC)"
		l.inapplicable = "it is for " + string(r.ProductDescription)
	case r.InstanceTenancy != types.TenancyDefault:
		l.inapplicable = "it is for " + string(r.InstanceTenancy) + " tenancy"
	}
	return l
}

// reservedPerHour returns the price of one instance, with the upfront payment spread over the term.
func reservedPerHour(r types.ReservedInstances) float64 {
	price := float64(value(r.UsagePrice))
	if seconds := value(r.Duration); seconds > 0 {
		price += float64(value(r.FixedPrice)) * 3600 / float64(seconds)
	}
	for _, charge := range r.RecurringCharges {
		if charge.Frequency == types.RecurringChargeFrequencyHourly {
			price += value(charge.Amount)
		}
	}
	// The SDK's prices are float32, whose further digits are noise.
	return math.Round(price*1e6) / 1e6
}

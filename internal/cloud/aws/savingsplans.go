package aws

import (
	"context"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/savingsplans"
	"github.com/aws/aws-sdk-go-v2/service/savingsplans/types"

	"github.com/dovetail-autoscaler/dovetail/internal/cloud"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

const (
	describeSavingsPlans     = "savingsplans:DescribeSavingsPlans"
	describeSavingsPlanRates = "savingsplans:DescribeSavingsPlanRates"

	linuxProduct = "Linux/UNIX"
)

// listSavingsPlans returns the account's plans, of every region and in every state.
func (p *Provider) listSavingsPlans(ctx context.Context) ([]listedCommitment, error) {
	pages := &tokenPages[types.SavingsPlan]{read: func(ctx context.Context, token *string) ([]types.SavingsPlan, *string, error) {
		out, err := p.api.plans.DescribeSavingsPlans(ctx, &savingsplans.DescribeSavingsPlansInput{MaxResults: new(int32(pageSize)), NextToken: token})
		if err != nil {
			return nil, nil, err
		}
		return out.SavingsPlans, out.NextToken, nil
	}}
	plans, err := pages.all(ctx, p.api, describeSavingsPlans)
	listed := make([]listedCommitment, len(plans))
	for i, plan := range plans {
		listed[i] = savingsPlan(plan, p.region)
	}
	return listed, err
}

func savingsPlan(plan types.SavingsPlan, region string) listedCommitment {
	l := listedCommitment{state: string(plan.State), Commitment: cloud.Commitment{ID: value(plan.SavingsPlanId), Kind: model.ComputeSavingsPlan}}
	// A time that cannot be parsed stays zero, which means unknown. The state still tells of the end.
	l.starts, _ = time.Parse(time.RFC3339, value(plan.Start))
	l.Ends, _ = time.Parse(time.RFC3339, value(plan.End))
	if plan.SavingsPlanType == types.SavingsPlanTypeEc2Instance {
		l.Kind, l.Family = model.InstanceSavingsPlan, value(plan.Ec2InstanceFamily)
	}
	perHour, priced := parsePrice(value(plan.Commitment))
	switch {
	case l.Kind == model.InstanceSavingsPlan && value(plan.Region) != region:
		l.inapplicable = "it is for " + value(plan.Region)
	case l.Kind == model.ComputeSavingsPlan && plan.SavingsPlanType != types.SavingsPlanTypeCompute:
		l.inapplicable = "it is a " + string(plan.SavingsPlanType) + " plan"
	case !priced:
		l.inapplicable = "AWS gives no hourly amount for it"
	default:
		l.PerHour = perHour
	}
	return l
}

// savingsPlanRates returns a plan's rates for Linux with shared tenancy in the region, by instance type.
func (p *Provider) savingsPlanRates(ctx context.Context, id string) (map[string]float64, error) {
	// Unfiltered, a Compute plan has a rate for every type, platform and tenancy in every region.
	filters := []types.SavingsPlanRateFilter{
		{Name: types.SavingsPlanRateFilterNameRegion, Values: []string{p.region}},
		{Name: types.SavingsPlanRateFilterNameProductType, Values: []string{string(types.SavingsPlanProductTypeEc2)}},
		{Name: types.SavingsPlanRateFilterNameProductDescription, Values: []string{linuxProduct}},
		{Name: types.SavingsPlanRateFilterNameTenancy, Values: []string{"shared"}},
	}
	pages := &tokenPages[types.SavingsPlanRate]{read: func(ctx context.Context, token *string) ([]types.SavingsPlanRate, *string, error) {
		out, err := p.api.plans.DescribeSavingsPlanRates(ctx, &savingsplans.DescribeSavingsPlanRatesInput{
			SavingsPlanId: &id, Filters: filters, MaxResults: new(int32(pageSize)), NextToken: token,
		})
		if err != nil {
			return nil, nil, err
		}
		return out.SearchResults, out.NextToken, nil
	}}
	listed, err := pages.all(ctx, p.api, describeSavingsPlanRates)
	if err != nil {
		return nil, err
	}
	rates := map[string]float64{}
	for _, rate := range listed {
		// The same types have rates for unused capacity reservations, under UnusedBox.
		if price, ok := parsePrice(value(rate.Rate)); ok && strings.Contains(value(rate.UsageType), "BoxUsage") {
			for _, property := range rate.Properties {
				if property.Name == types.SavingsPlanRatePropertyKeyInstanceType {
					rates[value(property.Value)] = price
				}
			}
		}
	}
	if len(rates) == 0 {
		return nil, &cloud.CallError{Action: describeSavingsPlanRates, Message: "the answer lists no rates for Linux in " + p.region}
	}
	return rates, nil
}

// tokenPages is a paginator for the calls for which the SDK has none.
type tokenPages[Item any] struct {
	read    func(ctx context.Context, token *string) (items []Item, next *string, err error)
	next    *string
	started bool
}

// HasMorePages treats an empty token as none, as the SDK's paginators do.
func (t *tokenPages[Item]) HasMorePages() bool { return !t.started || value(t.next) != "" }

// NextPage returns the next page's items.
func (t *tokenPages[Item]) NextPage(ctx context.Context, _ ...struct{}) (items []Item, err error) {
	t.started = true
	items, t.next, err = t.read(ctx, t.next)
	return items, err
}

func (t *tokenPages[Item]) all(ctx context.Context, c *clients, action string) ([]Item, error) {
	return list(ctx, c, action, t, func(page []Item) []Item { return page })
}

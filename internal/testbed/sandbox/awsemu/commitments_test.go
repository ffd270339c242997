package awsemu_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awsec2 "github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/savingsplans"
	plantypes "github.com/aws/aws-sdk-go-v2/service/savingsplans/types"

	"github.com/dovetail-autoscaler/dovetail/internal/testbed/sandbox/awsemu"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/ec2"
)

// withCommitments has two plans and two purchases of Reserved Instances, among unrelated ones.
func withCommitments(t *testing.T) (*fixture, *savingsplans.Client) {
	t.Helper()
	r := newFixture(t, awsemu.Options{Policy: awsemu.Policy{Grant: []string{"savingsplans:Describe*", "ec2:DescribeReservedInstances"}}})
	year := ec2.Term{Start: r.clock.Now(), End: r.clock.Now().AddDate(1, 0, 0), UpfrontShare: 0.5}
	r.account.AddSavingsPlan(ec2.SavingsPlan{ID: "compute", Type: ec2.ComputePlan, DollarsPerHour: 12.5, Discount: 0.25, Discounts: map[string]float64{"c5": 0.5}, Term: year})
	r.account.AddSavingsPlan(ec2.SavingsPlan{ID: "m6a", Type: ec2.InstancePlan, Family: "m6a", DollarsPerHour: 3, Discount: 0.4})
	r.account.AddReservedInstances(ec2.ReservedInstances{ID: "regional", Type: "r6i.2xlarge", Count: 10, DollarsPerHour: 0.3, Term: year})
	r.account.AddReservedInstances(ec2.ReservedInstances{ID: "zonal", Type: "c5.large", Zone: "us-east-1b", Count: 2, DollarsPerHour: 0.05})
	r.account.AddUnrelatedCommitments()
	return r, savingsplans.NewFromConfig(r.config)
}

func TestReservedInstances(t *testing.T) {
	r, _ := withCommitments(t)
	list := func(input awsec2.DescribeReservedInstancesInput) string {
		var lines []string
		for _, i := range must(r.ec2.DescribeReservedInstances(r.ctx, &input)).ReservedInstances {
			lines = append(lines, fmt.Sprintf("%d %s %s %q %s %s %s $%v+%v until %s", *i.InstanceCount, i.InstanceType, i.Scope, aws.ToString(i.AvailabilityZone),
				i.ProductDescription, i.InstanceTenancy, i.State, *i.FixedPrice, *i.RecurringCharges[0].Amount, i.End.Format(time.DateOnly)))
		}
		return strings.Join(lines, "\n")
	}
	r.AddFault(awsemu.Fault{Kind: awsemu.BrokenPage}) // The call has no pages to break.
	r.want("by ID", list(awsec2.DescribeReservedInstancesInput{ReservedInstancesIds: []string{"regional", "zonal"}}),
		`10 r6i.2xlarge Region "" Linux/UNIX default active $1314+0.15 until 2027-07-01`+"\n"+
			`2 c5.large Availability Zone "us-east-1b" Linux/UNIX default active $0+0.05 until 2029-06-30`)
	r.want("by state", list(awsec2.DescribeReservedInstancesInput{Filters: []types.Filter{{Name: new("state"), Values: []string{"retired"}}}}),
		`8 m5.large Region "" Linux/UNIX default retired $0+0.06 until 2026-06-01`)
	r.want("an unknown ID", code(r.ec2.DescribeReservedInstances(r.ctx, &awsec2.DescribeReservedInstancesInput{ReservedInstancesIds: []string{"none"}})), "InvalidReservedInstancesId")
}

func TestSavingsPlans(t *testing.T) {
	r, client := withCommitments(t)
	list := func(input savingsplans.DescribeSavingsPlansInput) string {
		var lines []string
		for input.MaxResults = new(int32(1)); ; {
			page := must(client.DescribeSavingsPlans(r.ctx, &input))
			for _, p := range page.SavingsPlans {
				lines = append(lines, fmt.Sprintf("%s %s/%s %s %s %s", p.SavingsPlanType, aws.ToString(p.Region), aws.ToString(p.Ec2InstanceFamily), *p.Commitment, p.State, *p.End))
			}
			if input.NextToken = page.NextToken; page.NextToken == nil {
				return strings.Join(lines, "\n")
			}
		}
	}
	r.want("by ID", list(savingsplans.DescribeSavingsPlansInput{SavingsPlanIds: []string{"compute", "m6a", "none"}}),
		"Compute / 12.50000000 active 2027-07-01T00:00:00.000Z\nEC2Instance us-east-1/m6a 3.00000000 active 2029-06-30T00:00:00.000Z")
	r.want("by region", list(savingsplans.DescribeSavingsPlansInput{Filters: []plantypes.SavingsPlanFilter{{Name: "region", Values: []string{"us-west-2"}}}}),
		"EC2Instance us-west-2/m5 4.00000000 active 2029-06-30T00:00:00.000Z")
	r.clock.Step(365 * 24 * time.Hour)
	r.want("by state, a year later", list(savingsplans.DescribeSavingsPlansInput{States: []plantypes.SavingsPlanState{"retired"}}),
		"Compute / 20.00000000 retired 2026-06-01T00:00:00.000Z\nCompute / 12.50000000 retired 2027-07-01T00:00:00.000Z")
}

func TestSavingsPlanRates(t *testing.T) {
	r, client := withCommitments(t)
	list := func(id string, filters ...string) string {
		input := savingsplans.DescribeSavingsPlanRatesInput{SavingsPlanId: &id, MaxResults: new(int32(3))}
		for pair := range slices.Chunk(filters, 2) {
			input.Filters = append(input.Filters, plantypes.SavingsPlanRateFilter{Name: plantypes.SavingsPlanRateFilterName(pair[0]), Values: strings.Fields(pair[1])})
		}
		var lines []string
		for {
			page := must(client.DescribeSavingsPlanRates(r.ctx, &input))
			for _, rate := range page.SearchResults {
				lines = append(lines, fmt.Sprint(*rate.UsageType, " ", *rate.Operation, " ", *rate.Rate))
			}
			if input.NextToken = page.NextToken; page.NextToken == nil {
				return strings.Join(lines, "\n")
			}
		}
	}
	r.want("one type in the region", list("compute", "instanceType", "m5.large", "region", "us-east-1"), `BoxUsage:m5.large RunInstances 0.07200000
BoxUsage:m5.large RunInstances:0002 0.16400000
DedicatedUsage:m5.large RunInstances 0.07632000
UnusedBox:m5.large RunInstances 0.07200000`)
	r.want("a family with its own discount, in each region", list("compute", "usageType", "BoxUsage:c5.large USW2-BoxUsage:c5.large", "productDescription", "Linux/UNIX"),
		"BoxUsage:c5.large RunInstances 0.04250000\nUSW2-BoxUsage:c5.large RunInstances 0.04760000")
	r.want("Fargate", list("compute", "productType", "Fargate", "region", "us-east-1"), "USE1-Fargate-GB-Hours  0.00360000\nUSE1-Fargate-vCPU-Hours:perCPU  0.03240000")
	r.want("an instance plan", list("m6a", "usageType", "BoxUsage:m5.large BoxUsage:m6a.large", "operation", "RunInstances"), "BoxUsage:m6a.large RunInstances 0.05184000")
}

func TestCommitmentCallsFail(t *testing.T) {
	r, client := withCommitments(t)
	rates := func(id string, size int32) string {
		return code(client.DescribeSavingsPlanRates(r.ctx, &savingsplans.DescribeSavingsPlanRatesInput{SavingsPlanId: &id, MaxResults: &size}))
	}
	r.want("an unknown plan", rates("none", 1), "ResourceNotFoundException")
	r.want("too large a page", rates("m6a", 1001), "ValidationException")
	r.AddFault(awsemu.Fault{Kind: awsemu.Throttle, Times: 1})
	r.want("throttled", rates("m6a", 1), "ThrottlingException")
	r.AddFault(awsemu.Fault{Kind: awsemu.ServerError, Actions: []string{"savingsplans:*"}, Times: 1})
	r.want("a server error", rates("m6a", 1), "InternalServerException")
	r.SetPolicy(awsemu.Policy{})
	r.want("rates under the standard policy", rates("m6a", 1), "AccessDeniedException")
	r.want("plans under it", code(client.DescribeSavingsPlans(r.ctx, nil)), "AccessDeniedException")
	r.want("Reserved Instances under it", code(r.ec2.DescribeReservedInstances(r.ctx, nil)), "UnauthorizedOperation")
}

package awsemu_test

import (
	"fmt"
	"testing"
	"time"

	awsec2 "github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/dovetail-autoscaler/dovetail/internal/testbed/sandbox/awsemu"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/ec2"
)

func TestInstanceTypesComeInPages(t *testing.T) {
	r := newFixture(t, awsemu.Options{})
	found, pages := map[types.InstanceType]types.InstanceTypeInfo{}, 0
	for p := awsec2.NewDescribeInstanceTypesPaginator(r.ec2, &awsec2.DescribeInstanceTypesInput{}); p.HasMorePages(); pages++ {
		for _, info := range must(p.NextPage(r.ctx)).InstanceTypes {
			found[info.InstanceType] = info
		}
	}
	if want := len(r.account.Catalog().Types); len(found) != want || pages != (want+99)/100 {
		t.Errorf("got %d types in %d pages, want %d in pages of 100", len(found), pages, want)
	}
	g := found["g5.12xlarge"]
	r.want("g5.12xlarge", fmt.Sprint(*g.VCpuInfo.DefaultVCpus, *g.MemoryInfo.SizeInMiB, *g.GpuInfo.Gpus[0].Count,
		*g.NetworkInfo.NetworkCards[0].MaximumNetworkInterfaces, *g.NetworkInfo.Ipv4AddressesPerInterface, g.ProcessorInfo.SupportedArchitectures),
		"48 196608 4 15 50 [x86_64]")
	r.want("too large a page", code(r.ec2.DescribeInstanceTypes(r.ctx, &awsec2.DescribeInstanceTypesInput{MaxResults: new(int32(101))})), "InvalidParameterValue")
}

func TestFiltersMatchTagsAndWildcards(t *testing.T) {
	r := newFixture(t, awsemu.Options{})
	found := must(r.subnets(types.Filter{Name: new("tag:team"), Values: []string{"x", "a<*"}})).Subnets
	if len(found) != 1 {
		t.Fatalf("got %d subnets, want 1", len(found))
	}
	r.want("subnet", fmt.Sprintf("%s %d %s", *found[0].SubnetId, *found[0].AvailableIpAddressCount, *found[0].Tags[0].Value), "subnet-a 251 a<b>")
	r.want("unknown filter", code(r.subnets(types.Filter{Name: new("colour"), Values: []string{"red"}})), "InvalidParameterValue")
}

func TestClientTokenLaunchesOnce(t *testing.T) {
	r := newFixture(t, awsemu.Options{}).withTemplate()
	r.AddFault(awsemu.Fault{Kind: awsemu.Timeout, Times: 1, Hang: time.Millisecond})
	r.want("lost reply", code(r.ec2.CreateFleet(r.ctx, fleetInput("token"))), "no reply")
	made := r.account.Instances()
	if len(made) != 1 || made[0].Template.UserData != "hello" {
		t.Fatalf("the call whose reply was lost made %+v", made)
	}
	r.want("replay", r.launch(), made[0].ID)

	changed := fleetInput("token")
	changed.LaunchTemplateConfigs[0].Overrides[0].InstanceType = "c5.large"
	r.want("changed replay", code(r.ec2.CreateFleet(r.ctx, changed)), "IdempotentParameterMismatch")
}

func TestFleetErrorsArriveInsideASuccess(t *testing.T) {
	r := newFixture(t, awsemu.Options{}).withTemplate()
	r.account.AddShortage(ec2.Shortage{Zone: "us-east-1a"})
	out := must(r.ec2.CreateFleet(r.ctx, fleetInput("first")))
	failure := out.Errors[0]
	r.want("fallback", fmt.Sprintf("%s after %s in %s", out.Instances[0].InstanceType, *failure.ErrorCode, *failure.LaunchTemplateAndOverrides.Overrides.SubnetId),
		"m5.xlarge after InsufficientInstanceCapacity in subnet-a")

	must(r.account.TakeAddresses("subnet-b", 999))
	if out = must(r.ec2.CreateFleet(r.ctx, fleetInput("second"))); len(out.Instances) != 0 || len(out.Errors) != 2 {
		t.Errorf("got %d instances and %d errors, want 0 and 2", len(out.Instances), len(out.Errors))
	}

	twice := fleetInput("third")
	twice.LaunchTemplateConfigs[0].Overrides[1] = twice.LaunchTemplateConfigs[0].Overrides[0]
	r.want("duplicate pools", code(r.ec2.CreateFleet(r.ctx, twice)), "InvalidFleetConfig")
}

func TestReadsLag(t *testing.T) {
	r := newFixture(t, awsemu.Options{Lag: time.Minute, TemplateLag: time.Second}).withTemplate()
	r.want("new template", code(r.ec2.CreateFleet(r.ctx, fleetInput("early"))), "InvalidLaunchTemplateName.NotFoundException")
	r.clock.Step(time.Second)
	id := r.launch()
	r.want("new instance", code(r.describe(id)), "InvalidInstanceID.NotFound")
	r.want("list", fmt.Sprint(len(must(r.describe()).Reservations)), "0")

	state := func() string { return string(must(r.describe(id)).Reservations[0].Instances[0].State.Name) }
	r.clock.Step(time.Minute)
	must(r.ec2.TerminateInstances(r.ctx, &awsec2.TerminateInstancesInput{InstanceIds: []string{id}}))
	r.want("just after termination", state(), "running")
	r.clock.Step(time.Minute)
	r.want("later", state(), "terminated")
	r.clock.Step(2 * time.Hour)
	r.want("much later", code(r.describe(id)), "InvalidInstanceID.NotFound")
}

func TestBucketsThrottleEachActionAndRefill(t *testing.T) {
	r := newFixture(t, awsemu.Options{})
	served := func() (n int) {
		for code(r.subnets()) == "" {
			n++
		}
		return n
	}
	r.want("burst", fmt.Sprint(served()), "100")
	r.want("refusal", code(r.subnets()), "RequestLimitExceeded")
	r.want("another action", code(r.describe()), "")
	r.clock.Step(time.Second)
	r.want("a second later", fmt.Sprint(served()), "20")
}

func TestStandardPolicyIsEnforced(t *testing.T) {
	const denied = "UnauthorizedOperation"
	r := newFixture(t, awsemu.Options{}).withTemplate()
	id := r.launch()

	untagged := fleetInput("untagged")
	untagged.TagSpecifications = untagged.TagSpecifications[:2]
	r.want("untagged volume", code(r.ec2.CreateFleet(r.ctx, untagged)), denied)

	tag := func(key string) string {
		return code(r.ec2.CreateTags(r.ctx, &awsec2.CreateTagsInput{Resources: []string{id}, Tags: []types.Tag{{Key: &key, Value: new("v")}}}))
	}
	r.want("Name tag", tag("Name"), "")
	r.want("other tag", tag("team"), denied)

	foreign := must(r.account.Launch(ec2.LaunchSpec{Type: "m5.large", Subnet: "subnet-a", Data: ec2.LaunchData{ImageID: "ami-1"}}))
	r.want("foreign instance", code(r.ec2.TerminateInstances(r.ctx, &awsec2.TerminateInstancesInput{InstanceIds: []string{foreign.ID}})), denied)

	interfaces := func() string {
		return code(r.ec2.DescribeNetworkInterfaces(r.ctx, &awsec2.DescribeNetworkInterfacesInput{}))
	}
	r.want("extra action", interfaces(), denied)
	r.want("denials recorded", fmt.Sprint(len(r.Denied())), "4")

	dry := fleetInput("dry")
	dry.DryRun = new(true)
	r.want("dry run", code(r.ec2.CreateFleet(r.ctx, dry)), "DryRunOperation")
	r.SetPolicy(awsemu.Policy{Grant: []string{"ec2:Describe*"}, ReadOnly: true})
	r.want("granted action", interfaces(), "")
	r.want("read-only dry run", code(r.ec2.CreateFleet(r.ctx, dry)), denied)
	r.want("instances", fmt.Sprint(len(r.account.Instances())), "2")
}

func TestFaultsHitOnlyWhatTheyName(t *testing.T) {
	r := newFixture(t, awsemu.Options{}).withTemplate()
	r.AddFault(awsemu.Fault{Kind: awsemu.ServerError, Actions: []string{"ec2:Describe*"}})
	r.want("read in an outage", code(r.subnets()), "InternalError")
	id := r.launch()
	r.ClearFaults()

	end := r.AddFault(awsemu.Fault{Kind: awsemu.ZonalOutage, Zone: "us-east-1b"})
	r.want("list in a zonal outage", code(r.describe()), "InternalError")
	r.want("instance elsewhere", code(r.describe(id)), "")
	end()
	r.want("list afterwards", code(r.describe()), "")

	r.AddFault(awsemu.Fault{Kind: awsemu.EmptyList, Times: 1})
	r.want("empty list", fmt.Sprint(len(must(r.subnets()).Subnets)), "0")
	r.AddFault(awsemu.Fault{Kind: awsemu.BrokenPage})
	r.want("second page", code(r.ec2.DescribeSubnets(r.ctx, &awsec2.DescribeSubnetsInput{NextToken: must(r.subnets()).NextToken})), "InternalError")
}

func TestHookDropsACallBeforeItsEffect(t *testing.T) {
	r := newFixture(t, awsemu.Options{}).withTemplate()
	r.SetHooks(awsemu.Hooks{Before: func(awsemu.Call) awsemu.Verdict { return awsemu.Drop }})
	r.want("dropped call", code(r.ec2.CreateFleet(r.ctx, fleetInput("token"))), "no reply")
	r.want("instances", fmt.Sprint(len(r.account.Instances())), "0")
}

func TestSpotPricesAreThoseBilled(t *testing.T) {
	r := newFixture(t, awsemu.Options{})
	r.account.SetSpotFactor("", "us-east-1b", 0.5)
	prices := must(r.ec2.DescribeSpotPriceHistory(r.ctx, &awsec2.DescribeSpotPriceHistoryInput{
		InstanceTypes: []types.InstanceType{"m5.large"}, ProductDescriptions: []string{"Linux/UNIX"},
	})).SpotPriceHistory
	if len(prices) < 3 {
		t.Fatalf("got %d prices", len(prices))
	}
	for _, p := range prices {
		r.want(*p.AvailabilityZone, *p.SpotPrice, fmt.Sprintf("%.6f", r.account.Price("m5.large", *p.AvailabilityZone, ec2.Spot)))
	}
}

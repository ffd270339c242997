package provider_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/types"

	awsv1 "github.com/dovetail-autoscaler/dovetail/api/aws/v1"
	karpv1 "github.com/dovetail-autoscaler/dovetail/api/karpenter/v1"
	"github.com/dovetail-autoscaler/dovetail/internal/cloud"
	"github.com/dovetail-autoscaler/dovetail/internal/cloud/catalog"
	"github.com/dovetail-autoscaler/dovetail/internal/cloud/fleet"
	"github.com/dovetail-autoscaler/dovetail/internal/cloud/inventory"
	"github.com/dovetail-autoscaler/dovetail/internal/cluster/forecast"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/scenario"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/sim/eventqueue"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/sim/provider"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/ec2"
)

const zone = "us-east-1a"

type store struct {
	data   []byte
	writes int
}

func (s *store) Load(context.Context) ([]byte, error) { return s.data, nil }

func (s *store) Save(_ context.Context, data []byte) error {
	s.data = data
	s.writes++
	return nil
}

// A fixture is an account with one subnet, a started provider and a resolved class.
type fixture struct {
	*provider.Provider
	t       *testing.T
	clock   *eventqueue.Queue
	account *ec2.Account
	outages provider.Outages
	store   store
	class   *awsv1.EC2NodeClass

	launched   []ec2.Instance
	terminated []string
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newFixture(t *testing.T) *fixture {
	f := &fixture{t: t, clock: eventqueue.New(time.Date(2026, time.March, 2, 0, 0, 0, 0, time.UTC))}
	f.account = ec2.New(ec2.Options{Clock: f.clock, PendingFor: time.Second, ShutdownFor: time.Second})
	tags := ec2.Tags{"team": "blue"}
	must(f.account.AddSubnet(ec2.SubnetSpec{ID: "subnet-1", Zone: zone, CIDR: "10.0.0.0/20", Tags: tags}))
	f.account.AddSecurityGroup(ec2.SecurityGroup{Name: "nodes"})
	f.class = &awsv1.EC2NodeClass{Spec: awsv1.EC2NodeClassSpec{
		Role:                             "node",
		AMISelectorTerms:                 []awsv1.AMISelectorTerm{{Alias: "al2023@latest"}},
		SubnetSelectorTerms:              []awsv1.SubnetSelectorTerm{{Tags: map[string]string{"team": "b*"}}},
		SecurityGroupSelectorTerms:       []awsv1.SecurityGroupSelectorTerm{{Name: "nodes"}},
		CapacityReservationSelectorTerms: []awsv1.CapacityReservationSelectorTerm{{Tags: tags}},
	}}
	f.class.Name, f.class.UID = "default", "class-uid"
	f.restart()
	status, ctx := &f.class.Status, t.Context()
	status.Subnets, status.SecurityGroups = must(f.ResolveSubnets(ctx, f.class)), must(f.ResolveSecurityGroups(ctx, f.class))
	status.AMIs, status.InstanceProfile = must(f.ResolveImages(ctx, f.class)), must(f.EnsureProfile(ctx, f.class))
	return f
}

func (f *fixture) restart() {
	if f.Provider != nil {
		f.Stop()
	}
	f.Provider = provider.New(provider.Options{
		Clock: f.clock, Account: f.account, Outages: &f.outages, Store: &f.store, ReservedCapacity: true,
		Launched:   func(in ec2.Instance) { f.launched = append(f.launched, in) },
		Terminated: func(id string) { f.terminated = append(f.terminated, id) },
	})
	f.Start()
}

func (f *fixture) wait(d time.Duration) {
	for end := f.clock.Now().Add(d); f.clock.Step(end); {
	}
}

// spec asks for an m5.large.
func (f *fixture) spec(claim string, offering model.Offering) cloud.LaunchSpec {
	all := instanceTypes(f.Inventory().Catalog, f.class)
	offering.Zone = zone
	spec := cloud.LaunchSpec{
		Claim: &karpv1.NodeClaim{}, Class: f.class, Subnets: map[string]string{zone: "subnet-1"}, MaxPods: 11,
		Choices: []model.Choice{{Type: all[slices.IndexFunc(all, func(t *model.InstanceType) bool { return t.Name == "m5.large" })], Offering: offering}},
	}
	spec.Claim.Name, spec.Claim.UID, spec.Claim.Labels = claim, types.UID(claim), map[string]string{karpv1.LabelNodePool: "pool"}
	return spec
}

func (f *fixture) launch(claim string, offering model.Offering) (cloud.Launched, error) {
	return f.Launch(f.t.Context(), must(f.Prepare(f.t.Context(), f.spec(claim, offering))))
}

// validate tries dry runs as the node class controller does.
func validate(ctx context.Context, p *provider.Provider, class *awsv1.EC2NodeClass) error {
	return fleet.Validate(p.Inventory(), class, nil, instanceTypes, func(spec cloud.LaunchSpec) error { return p.DryRun(ctx, spec) })
}

func instanceTypes(c *catalog.Catalog, class *awsv1.EC2NodeClass) []*model.InstanceType {
	return forecast.Class(c, class, forecast.DefaultOptions()).Types
}

func want[T comparable](t *testing.T, what string, got, wanted T) {
	t.Helper()
	if got != wanted {
		t.Errorf("%s: got %v, want %v", what, got, wanted)
	}
}

func launchCode(err error) string {
	if e, ok := errors.AsType[*cloud.LaunchError](err); ok {
		return e.Code
	}
	return ""
}

var onDemand = model.Offering{CapacityType: model.OnDemand}

func TestARequestLaunchesOneInstanceAcrossRestarts(t *testing.T) {
	f := newFixture(t)
	request := must(f.Prepare(t.Context(), f.spec("a", onDemand)))
	f.restart()
	first := must(f.Launch(t.Context(), request)).Instance
	f.restart()
	want(t, "the repeat's instance", must(f.Launch(t.Context(), request)).Instance.ID, first.ID)
	f.outages.Add(&scenario.Outage{Calls: scenario.Patterns{"ec2:CreateFleet"}, Error: scenario.Denied})
	want(t, "the denied repeat's instance", must(f.Launch(t.Context(), request)).Instance.ID, first.ID)
	want(t, "calls of Launched", len(f.launched), 1)
	want(t, "user data has the pod limit", strings.Contains(f.launched[0].Template.UserData, "maxPods: 11"), true)
	want(t, "instances of the NodeClaim", len(must(f.InstancesOf(t.Context(), "a"))), 1)
	want(t, "instances of another", len(must(f.InstancesOf(t.Context(), "b"))), 0)
}

func TestAStartDuringAnOutageLaunchesFromTheSavedInventory(t *testing.T) {
	f := newFixture(t)
	must(f.launch("a", onDemand))
	f.wait(time.Hour)
	want(t, "writes while running", f.store.writes, 1)
	end := f.outages.Add(&scenario.Outage{Calls: scenario.Patterns{"ec2:Describe*"}})
	f.restart()
	want(t, "ready", f.Inventory().Ready(), true)
	want(t, "stale", f.Inventory().ClassStale("default"), true)
	want(t, "saved instances", len(f.Inventory().Instances), 1)
	must(f.launch("b", onDemand))
	end()
	f.wait(inventory.LongestRetry)
	want(t, "stale after the outage", f.Inventory().ClassStale("default"), false)
	want(t, "instances after the outage", len(f.Inventory().Instances), 2)

	f.Stop()
	f.store.data = nil
	f.outages.Add(&scenario.Outage{})
	f.restart()
	want(t, "ready with nothing saved", f.Inventory().Ready(), false)
}

func TestTheCatalogIsReplacedOnlyWhenAPriceChanges(t *testing.T) {
	f := newFixture(t)
	before, seen := f.Inventory().Catalog, f.Inventory()
	f.OnChange(func() {
		want(t, "OnChange follows a replacement", f.Inventory() != seen, true)
		seen = f.Inventory()
	})
	f.wait(2 * inventory.CatalogPeriod)
	want(t, "same catalogue", f.Inventory().Catalog == before, true)
	f.account.SetSpotFactor("", zone, 0.5)
	f.wait(inventory.SpotPricePeriod)
	want(t, "spot price", f.Inventory().Catalog.Spot["m5.large"][zone], f.account.Price("m5.large", zone, ec2.Spot))
	want(t, "cheaper", f.Inventory().Catalog.Spot["m5.large"][zone] < before.Spot["m5.large"][zone], true)

	f.Stop()
	last := f.Inventory()
	f.wait(24 * time.Hour)
	want(t, "same inventory after Stop", f.Inventory() == last, true)
}

func TestOnlyADefiniteFailureIsALaunchError(t *testing.T) {
	for kind, code := range map[scenario.CallError]string{scenario.ServerError: "", scenario.Throttled: "", scenario.Denied: "UnauthorizedOperation"} {
		f := newFixture(t)
		f.outages.Add(&scenario.Outage{Calls: scenario.Patterns{"ec2:CreateFleet"}, Error: kind})
		_, err := f.launch("a", onDemand)
		want(t, string(kind)+" fails", err != nil, true)
		want(t, string(kind), launchCode(err), code)
	}
	f := newFixture(t)
	f.account.AddShortage(ec2.Shortage{})
	_, err := f.launch("a", onDemand)
	want(t, "a shortage", launchCode(err), ec2.CodeNoCapacity)
}

func TestAReservationIsUsedUpAndExpires(t *testing.T) {
	f := newFixture(t)
	f.account.AddReservation(ec2.Reservation{ID: "cr-1", Type: "m5.large", Zone: zone, Count: 1, End: f.clock.Now().Add(time.Hour), Tags: ec2.Tags{"team": "blue"}})
	f.account.AddReservation(ec2.Reservation{ID: "cr-other", Type: "m5.large", Zone: zone, Count: 1})
	want(t, "selected", len(must(f.ResolveReservations(t.Context(), f.class))), 1)
	want(t, "free", f.Inventory().Classes["default"].Reservations["cr-1"], 1)
	reserved := model.Offering{CapacityType: model.Reserved, Reservation: "cr-1"}
	id := must(f.launch("a", reserved)).Instance.ID
	want(t, "free after a launch", f.Inventory().Classes["default"].Reservations["cr-1"], 0)
	want(t, "capacity type", must(f.Instance(t.Context(), id)).CapacityType, model.Reserved)
	_, err := f.launch("b", reserved)
	want(t, "a second launch", launchCode(err), "ReservationCapacityExceeded")
	f.wait(time.Hour)
	want(t, "capacity type after the end", must(f.Instance(t.Context(), id)).CapacityType, model.OnDemand)
	want(t, "selected after the end", len(must(f.ResolveReservations(t.Context(), f.class))), 0)
}

func TestAnInterruptionComesAgainUntilItIsAcknowledged(t *testing.T) {
	f := newFixture(t)
	id := must(f.launch("a", model.Offering{CapacityType: model.Spot})).Instance.ID
	want(t, "interrupting", f.account.Interrupt(id, 2*time.Minute), nil)
	for _, wanted := range []int{1, 1, 0} {
		warnings := 0
		for _, m := range must(f.Receive(t.Context())) {
			if len(m.Notices) == 1 && m.Notices[0].Kind == cloud.SpotInterrupted && m.Notices[0].InstanceID == id {
				warnings++
			}
			if f.clock.Now().Second() > 0 {
				want(t, "acknowledging", f.Acknowledge(t.Context(), m), nil)
			}
		}
		want(t, "warnings", warnings, wanted)
		f.wait(25 * time.Second)
	}
}

func TestATerminatedInstanceIsForgottenAfterAnHour(t *testing.T) {
	f := newFixture(t)
	id := must(f.launch("a", onDemand)).Instance.ID
	want(t, "terminating twice", errors.Join(f.Terminate(t.Context(), id), f.Terminate(t.Context(), id)), nil)
	want(t, "calls of Terminated", len(f.terminated), 1)
	f.wait(time.Minute)
	want(t, "state", must(f.Instance(t.Context(), id)).State, cloud.StateTerminated)
	want(t, "listed", len(f.Inventory().Instances), 0)
	f.wait(time.Hour)
	want(t, "terminating later", f.Terminate(t.Context(), id), cloud.ErrNotFound)
	want(t, "unused templates", len(f.account.Templates()), 0)
}

func TestValidationNamesWhatIsWrongWithAClass(t *testing.T) {
	for reason, spoil := range map[string]func(*fixture){
		"":                    func(*fixture) {},
		"UserDataInvalid":     func(f *fixture) { f.class.Spec.UserData = new("#!/bin/sh\n" + strings.Repeat("#", 20000)) },
		"TagValidationFailed": func(f *fixture) { f.class.Spec.Tags = map[string]string{awsv1.TagNodeClaim: "mine"} },
		"InstanceProfileNotFound": func(f *fixture) {
			f.class.Spec.Role, f.class.Spec.InstanceProfile, f.class.Status.InstanceProfile = "", new("absent"), "absent"
		},
		"RunInstancesAuthCheckFailed": func(f *fixture) {
			f.outages.Add(&scenario.Outage{Calls: scenario.Patterns{"ec2:RunInstances"}, Error: scenario.Denied})
		},
	} {
		f := newFixture(t)
		spoil(f)
		got := ""
		if err := validate(t.Context(), f.Provider, f.class); err != nil {
			got = err.Error()
			if unusable, ok := errors.AsType[*cloud.Unusable](err); ok {
				got = unusable.Reason
			}
		}
		want(t, "reason", got, reason)
	}
}

func TestReleaseDeletesAClasssTemplatesAndProfile(t *testing.T) {
	f := newFixture(t)
	must(f.Prepare(t.Context(), f.spec("a", onDemand)))
	want(t, "made", len(f.account.Templates())+len(f.account.Profiles()), 2)
	want(t, "releasing", f.Release(t.Context(), f.class), nil)
	want(t, "left", len(f.account.Templates())+len(f.account.Profiles()), 0)
}

func TestInstancesThatEC2EndsOrThatFailACheckAreReported(t *testing.T) {
	f := newFixture(t)
	sick := must(f.launch("a", onDemand)).Instance.ID
	want(t, "failing a check", f.account.SetHealth(sick, ec2.Health{SystemImpaired: f.clock.Now()}), nil)
	f.account.SetKeyUsable("key", false)
	f.class.Spec.BlockDeviceMappings = []awsv1.BlockDeviceMapping{{DeviceName: new("/dev/xvda"), EBS: &awsv1.BlockDevice{KMSKeyID: new("key")}}}
	aborted := must(f.launch("b", onDemand)).Instance.ID
	f.wait(time.Minute)
	want(t, "aborted", f.Inventory().Aborted[0].ID, aborted)
	want(t, "addresses of the other", f.Inventory().Instances[0].Allocations[0], model.AddressAllocation{Subnet: "subnet-1", Interfaces: 1})
	want(t, "notices after a minute", len(must(f.Unhealthy(t.Context()))), 0)
	f.wait(2 * time.Hour)
	want(t, "aborted two hours later", len(f.Inventory().Aborted), 0)
	want(t, "the notice", must(f.Unhealthy(t.Context()))[0].Kind, cloud.SystemCheckFailed)
}

func TestAFailedZoneFailsOnlyTheReadsThatCoverIt(t *testing.T) {
	f := newFixture(t)
	id := must(f.launch("a", onDemand)).Instance.ID
	f.wait(time.Minute)
	for failed, readable := range map[string]bool{zone: false, "us-east-1b": true} {
		end := f.outages.FailZone(failed)
		_, err := f.Instance(t.Context(), id)
		want(t, "the instance is read while "+failed+" is down", err == nil, readable)
		_, err = f.Instances(t.Context())
		want(t, "the listing fails", err != nil, true)
		end()
	}
	want(t, "listed afterwards", len(must(f.Instances(t.Context()))), 1)
}

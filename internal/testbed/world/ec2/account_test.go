package ec2_test

import (
	"math"
	"strings"
	"testing"
	"time"

	clocktesting "k8s.io/utils/clock/testing"

	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/ec2"
)

type rig struct {
	*ec2.Account
	t     *testing.T
	clock *clocktesting.FakeClock
}

// newRig has a subnet "a" of that range, a roomy subnet "b", and a template.
func newRig(t *testing.T, opts ec2.Options, cidr string) *rig {
	t.Helper()
	r := &rig{t: t, clock: clocktesting.NewFakeClock(time.Unix(1e9, 0))}
	opts.Clock = r.clock
	r.Account = ec2.New(opts)
	must(r.AddSubnet(ec2.SubnetSpec{ID: "a", Zone: "us-east-1a", CIDR: cidr}))
	must(r.AddSubnet(ec2.SubnetSpec{ID: "b", Zone: "us-east-1b", CIDR: "10.9.0.0/20"}))
	must(r.CreateTemplate("template", nil, ec2.LaunchData{ImageID: r.AddImage(ec2.Image{}).ID}))
	return r
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// fleet asks for instances from pools written as "type@subnet".
func (r *rig) fleet(capacityType string, count int, pools ...string) ec2.FleetResult {
	req := ec2.FleetRequest{CapacityType: capacityType, Count: count}
	for _, pool := range pools {
		instanceType, subnet, _ := strings.Cut(pool, "@")
		req.Overrides = append(req.Overrides, ec2.Override{Template: ec2.TemplateRef{Name: "template"}, Type: instanceType, Subnet: subnet})
	}
	return must(r.CreateFleet(req))
}

func outcome(result ec2.FleetResult) string {
	var words []string
	for _, l := range result.Launches {
		words = append(words, l.Override.Type+"@"+l.Override.Subnet)
	}
	for _, e := range result.Errors {
		words = append(words, e.Code)
	}
	return strings.Join(words, " ")
}

func TestFleetFallsBackAndSaysWhy(t *testing.T) {
	for name, c := range map[string]struct {
		prepare func(*rig)
		want    string
	}{
		"nothing wrong": {func(*rig) {}, "m5.large@a m5.large@a"},
		"shortage": {
			func(r *rig) { r.AddShortage(ec2.Shortage{Type: "m5.large", After: 1}) },
			"m5.large@a m5.xlarge@b InsufficientInstanceCapacity",
		},
		"full subnet": {
			func(r *rig) { must(r.TakeAddresses("a", 99)) },
			"m5.xlarge@b m5.xlarge@b InsufficientFreeAddressesInSubnet",
		},
		"quota": {
			func(r *rig) { r.SetQuota(ec2.OnDemand, "standard", 3) },
			"m5.large@a VcpuLimitExceeded VcpuLimitExceeded",
		},
	} {
		r := newRig(t, ec2.Options{}, "10.0.0.0/28")
		c.prepare(r)
		if got := outcome(r.fleet(ec2.OnDemand, 2, "m5.xlarge@b", "m5.large@a")); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestStrayAddressesSpoilBlocks(t *testing.T) {
	r := newRig(t, ec2.Options{}, "10.0.0.0/24")
	if s := must(r.Subnet("a")); s.Free != 251 || s.FreeBlocks != 14 {
		t.Errorf("an empty /24 has %d addresses and %d blocks, want 251 and 14", s.Free, s.FreeBlocks)
	}
	instance := r.fleet(ec2.OnDemand, 1, "m5.large@a").Launches[0].Instance
	must(r.TakeAddresses("a", 150))
	if _, _, err := r.Assign(instance.Interfaces[0].ID, 0, 1); ec2.Code(err) != ec2.CodeNoBlocks {
		t.Errorf("with 100 scattered addresses free, a prefix gave %v", err)
	}
}

func TestFreeCountLagsAndAddressesReturn(t *testing.T) {
	r := newRig(t, ec2.Options{FreeCountLag: time.Minute, ShutdownFor: 2 * time.Minute}, "10.0.0.0/28")
	want := func(free, reported int) {
		t.Helper()
		if s := must(r.Subnet("a")); s.Free != free || s.ReportedFree != reported {
			t.Errorf("free %d, reported %d; want %d and %d", s.Free, s.ReportedFree, free, reported)
		}
	}
	instance := r.fleet(ec2.OnDemand, 1, "m5.large@a").Launches[0].Instance
	must(r.AttachInterface(instance.ID, ec2.InterfaceSpec{Secondary: 4}))
	want(5, 11)
	if err := r.Terminate(instance.ID); err != nil {
		t.Fatal(err)
	}
	r.clock.Step(time.Minute)
	want(5, 5)
	r.clock.Step(time.Minute)
	want(11, 5)
	r.clock.Step(time.Minute)
	want(11, 11)
}

func TestSpotIsBilledThroughPriceChangesUntilInterrupted(t *testing.T) {
	r := newRig(t, ec2.Options{}, "10.0.0.0/24")
	instance := r.fleet(ec2.Spot, 1, "m5.large@a").Launches[0].Instance
	r.clock.Step(time.Hour)
	r.SetSpotFactor("", "us-east-1a", 1.5)
	if err := r.Interrupt(instance.ID, 2*time.Hour); err != nil {
		t.Fatal(err)
	}
	r.clock.Step(24 * time.Hour)
	if perHour, total := r.Spend(); perHour != 0 || math.Abs(total-4*instance.Price) > 1e-5 {
		t.Errorf("spend is %v an hour and %v in all, want 0 and %v", perHour, total, 4*instance.Price)
	}
}

func TestOneUnknownIDTerminatesNothing(t *testing.T) {
	r := newRig(t, ec2.Options{}, "10.0.0.0/24")
	id := r.fleet(ec2.OnDemand, 1, "m5.large@a").Launches[0].Instance.ID
	if err := r.Terminate(id, "i-0"); ec2.Code(err) != ec2.CodeInstanceNotFound || !must(r.Instance(id)).Alive() {
		t.Errorf("got %v and state %s", err, must(r.Instance(id)).State)
	}
}

func TestPackedAddressesReuseADeadInstancesName(t *testing.T) {
	r := newRig(t, ec2.Options{PackAddresses: true}, "10.0.0.0/24")
	first := r.fleet(ec2.OnDemand, 1, "m5.large@a").Launches[0].Instance
	if err := r.Terminate(first.ID); err != nil {
		t.Fatal(err)
	}
	second := r.fleet(ec2.OnDemand, 1, "m5.large@a").Launches[0].Instance
	if first.Name != "ip-10-0-0-4.ec2.internal" || second.Name != first.Name || second.ID == first.ID {
		t.Errorf("got %s (%s) and then %s (%s)", first.Name, first.ID, second.Name, second.ID)
	}
}

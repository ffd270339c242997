package account_test

import (
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	clocktesting "k8s.io/utils/clock/testing"

	"github.com/dovetail-autoscaler/dovetail/internal/cloud"
	"github.com/dovetail-autoscaler/dovetail/internal/cloud/notice"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/scenario"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/scenario/account"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/ec2"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// open returns the timeline of a scenario with some more fields, and its account.
func open(fields string) ([]scenario.Step, *ec2.Account) {
	s := must(scenario.Load(fstest.MapFS{"s.yaml": {Data: []byte("version: 1\n" + fields)}}, "s.yaml"))
	a := must(account.New(s, ec2.Options{Clock: clocktesting.NewFakeClock(time.Unix(1e9, 0))}))
	a.AddImage(ec2.Image{ID: "ami-1"})
	return s.Timeline, a
}

func launch(a *ec2.Account, capacityType, instanceType, subnet string) (string, error) {
	in, err := a.Launch(ec2.LaunchSpec{Type: instanceType, Subnet: subnet, CapacityType: capacityType, Data: ec2.LaunchData{ImageID: "ami-1"}})
	return in.ID, err
}

// noticed returns the instances for which the queue has a kind of notice.
func noticed(a *ec2.Account, kind cloud.NoticeKind) (ids []string) {
	for _, m := range a.Receive(100, time.Hour) {
		for _, n := range must(notice.Parse(m.Body)) {
			if n.Kind == kind {
				ids = append(ids, n.InstanceID)
			}
		}
	}
	return ids
}

func TestTheSpotPoolWithTheMostVCPUsIsReclaimed(t *testing.T) {
	steps, a := open("timeline: [reclaimSpotPool: {}]")
	if _, err := account.Do(a, &steps[0]); err == nil {
		t.Error("a pool was reclaimed from an empty account")
	}
	for range 3 {
		must(launch(a, ec2.Spot, "m5.large", "subnet-1"))
		must(launch(a, ec2.OnDemand, "m5.xlarge", "subnet-1"))
	}
	must(launch(a, ec2.Spot, "m5.xlarge", "subnet-1"))
	want := []string{must(launch(a, ec2.Spot, "m5.xlarge", "subnet-2")), must(launch(a, ec2.Spot, "m5.xlarge", "subnet-2"))}
	end := must(account.Do(a, &steps[0]))
	if got := noticed(a, cloud.SpotInterrupted); !slices.Equal(got, want) {
		t.Errorf("%q were interrupted, want %q", got, want)
	}
	if _, err := launch(a, ec2.Spot, "m5.xlarge", "subnet-2"); ec2.Code(err) != ec2.CodeNoCapacity {
		t.Errorf("a launch into the pool gave %v", err)
	}
	must(launch(a, ec2.OnDemand, "m5.xlarge", "subnet-2"))
	must(launch(a, ec2.Spot, "m5.xlarge", "subnet-1"))
	must(0, end())
	must(launch(a, ec2.Spot, "m5.xlarge", "subnet-2"))
}

func TestEachSpotInstanceGetsOneRebalanceRecommendation(t *testing.T) {
	steps, a := open("timeline: [recommendRebalance: {}]")
	must(launch(a, ec2.OnDemand, "m5.large", "subnet-1"))
	want := []string{must(launch(a, ec2.Spot, "m5.large", "subnet-1")), must(launch(a, ec2.Spot, "m5.large", "subnet-2"))}
	must(account.Do(a, &steps[0]))
	must(account.Do(a, &steps[0]))
	if got := noticed(a, cloud.RebalanceRecommended); !slices.Equal(got, want) {
		t.Errorf("%q were warned of, want %q", got, want)
	}
	if _, err := account.Do(a, &steps[0]); err == nil || !strings.Contains(err.Error(), "only 0") {
		t.Errorf("a third step gave %v", err)
	}
}

func TestFleetsPassOverSpotPoolsWithLowCapacity(t *testing.T) {
	// dearer counts the pairs of sizes from which a fleet takes the larger.
	dearer := func(fields string) (n int) {
		_, a := open(fields)
		must(a.CreateTemplate("template", nil, ec2.LaunchData{ImageID: "ami-1"}))
		for _, family := range strings.Fields("m5 m5a m5d m6a m6i m7i c5 c5a c5d c6a c6i c7i r5 r5a r5d r6a r6i r7i") {
			request := ec2.FleetRequest{CapacityType: ec2.Spot, Strategy: ec2.PriceCapacityOptimized, Count: 1}
			for _, size := range []string{".xlarge", ".large"} {
				request.Overrides = append(request.Overrides, ec2.Override{Template: ec2.TemplateRef{Name: "template"}, Type: family + size, Subnet: "subnet-1"})
			}
			if must(a.CreateFleet(request)).Launches[0].Override.Type == family+".xlarge" {
				n++
			}
		}
		return n
	}
	if none, half := dearer(""), dearer("lowCapacitySpotPools: 50%"); none != 0 || half == 0 {
		t.Errorf("the dearer pool was taken %d times by default, and %d times with half of the pools low", none, half)
	}
}

package aws_test

import (
	"errors"
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"

	"github.com/dovetail-autoscaler/dovetail/internal/cloud"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/sandbox/awsemu"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/ec2"
)

const createFleet = "ec2:CreateFleet"

func TestAnInstanceLivesAndEndsUnderTheStandardPolicy(t *testing.T) {
	r := newFixture(t)
	class := r.class("")
	check(r.validate(r.ctx, class))
	for _, capacityType := range []string{model.OnDemand, model.Spot} {
		spec := r.spec(class, capacityType, "m5.large", "c6g.large")
		launched := must(r.try(spec)).Instance
		actual := must(r.account.Instance(launched.ID))
		want(t, "what was reported",
			[]string{launched.ProviderID(), launched.Type, launched.Subnet, launched.ImageID, launched.CapacityType},
			[]string{actual.ProviderID(), actual.Type.Name, actual.Subnet, actual.Image.ID, capacityType})
		want(t, "architecture of the image", actual.Image.Arch, actual.Type.Arch)

		check(r.Tag(r.ctx, launched.ID, map[string]string{"Name": "node"}))
		described := must(r.Instance(r.ctx, launched.ID))
		want(t, "capacity type", described.CapacityType, capacityType)
		maps.DeleteFunc(described.Tags, func(key, _ string) bool { return strings.HasPrefix(key, "aws:") })
		// Karpenter lists instances by these tags, and may only end those that have them.
		want(t, "tags", described.Tags, map[string]string{
			"Name": "node", "kubernetes.io/cluster/demo": "owned", "eks:eks-cluster-name": "demo",
			"karpenter.sh/nodepool": "general", "karpenter.sh/nodeclaim": spec.Claim.Name, "karpenter.k8s.aws/ec2nodeclass": "default",
		})
		want(t, "instances listed", len(must(r.Instances(r.ctx))), 1)
		check(r.Terminate(r.ctx, launched.ID))
		check(r.Terminate(r.ctx, launched.ID))
	}
	check(r.Release(r.ctx, class))
	want(t, "instances, templates and profiles left", []int{len(r.account.Instances()), len(r.account.Templates()), len(r.account.Profiles())}, []int{0, 0, 0})
	want(t, "denied calls", r.server.Denied(), nil)
}

func TestOnDemandFollowsThePlanAndFallsBack(t *testing.T) {
	r := newFixture(t)
	class := r.class("")
	want(t, "type", r.launch(r.spec(class, model.OnDemand, "m5.xlarge", "m5.large")).Type.Name, "m5.xlarge")

	r.account.AddShortage(ec2.Shortage{Type: "m5.xlarge"})
	launched := must(r.try(r.spec(class, model.OnDemand, "m5.xlarge", "m5.large")))
	want(t, "fallback", launched.Instance.Type, "m5.large")
	short := func(zone string) model.Cooldown {
		return model.Cooldown{InstanceType: "m5.xlarge", Zone: zone, CapacityType: model.OnDemand, Code: ec2.CodeNoCapacity, Until: r.clock.Now().Add(3 * time.Minute)}
	}
	want(t, "cool-downs", launched.Cooldowns, []model.Cooldown{short(zoneA), short(zoneB)})
}

func TestSpotWeighsCapacityUnlessPricesAreOverlaid(t *testing.T) {
	r := newFixture(t)
	spec := r.spec(r.class(""), model.Spot, "m5.large", "c5.large")
	r.launch(spec)
	want(t, "strategy", r.lastCall(createFleet).Params.Get("SpotOptions.AllocationStrategy"), "price-capacity-optimized")
	spec.Attempt, spec.Claim.Annotations = 1, map[string]string{"karpenter.sh/price-overlay-applied": "true"}
	r.launch(spec)
	want(t, "strategy", r.lastCall(createFleet).Params.Get("SpotOptions.AllocationStrategy"), "capacity-optimized-prioritized")
}

func TestALaunchErrorCoolsDownWhatItConcerns(t *testing.T) {
	for name, c := range map[string]struct {
		spoil func(*fixture)
		want  model.Cooldown
	}{
		"a full subnet": {
			func(r *fixture) { must(r.account.TakeAddresses("subnet-small", 64)) },
			model.Cooldown{Subnet: "subnet-small", Code: ec2.CodeNoAddresses},
		},
		"a quota": {
			func(r *fixture) { r.account.SetQuota(ec2.OnDemand, "standard", 1) },
			model.Cooldown{CapacityType: model.OnDemand, QuotaGroup: "Standard", MinVCPUs: 2, Code: "VcpuLimitExceeded"},
		},
		"a denied launch": {
			func(r *fixture) { r.server.SetPolicy(awsemu.Policy{Deny: []string{createFleet}}) },
			model.Cooldown{Class: "default", Code: "UnauthorizedOperation"},
		},
		"a denied subnet": {
			func(r *fixture) { r.server.SetPolicy(awsemu.Policy{Subnets: []string{"subnet-b"}}) },
			model.Cooldown{Class: "default", Subnet: "subnet-small", Code: "UnauthorizedOperation"},
		},
		"a denied template": {
			func(r *fixture) { r.server.SetPolicy(awsemu.Policy{Deny: []string{"ec2:CreateLaunchTemplate"}}) },
			model.Cooldown{Class: "default", Code: "CreateLaunchTemplateAuthCheckFailed"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newFixture(t)
			spec := r.spec(r.class("subnetSelectorTerms: [{id: subnet-small}]"), model.OnDemand, "m5.xlarge", "m5.large")
			c.spoil(r)
			_, err := r.try(spec)
			got := as[*cloud.LaunchError](t, err).Cooldowns
			for i := range got {
				got[i].Until, got[i].ClassVersion, got[i].Message = time.Time{}, "", ""
			}
			want(t, "cool-downs", got, []model.Cooldown{c.want})
		})
	}
}

func TestALostAnswerNeverMakesASecondInstance(t *testing.T) {
	for name, meanwhile := range map[string]func(*fixture){
		"the request is sent again": func(*fixture) {},
		"the controller restarts":   func(r *fixture) { r.start() },
		"launching is now denied":   func(r *fixture) { r.server.SetPolicy(awsemu.Policy{Deny: []string{createFleet}}) },
		"the answer omits it":       func(r *fixture) { r.fail(awsemu.EmptyReplay, createFleet) },
		"the template is gone": func(r *fixture) {
			check(r.account.DeleteTemplate(ec2.TemplateRef{ID: r.account.Templates()[0].ID}))
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newFixture(t)
			request := must(r.Prepare(r.ctx, r.spec(r.class(""), model.Spot, "m5.large")))
			endFault := r.server.AddFault(awsemu.Fault{Kind: awsemu.Timeout, Actions: []string{createFleet}, Hang: time.Millisecond})
			_, err := r.Launch(r.ctx, request)
			wantUnknownOutcome(t, err)
			endFault()
			meanwhile(r)
			launched := must(r.Launch(r.ctx, request))
			want(t, "instances made", len(r.account.History()), 1)
			want(t, "instance", launched.Instance.ID, r.account.History()[0].ID)
		})
	}
}

func TestARejectedReplayIsNoLaunchErrorWhileReadsMayLag(t *testing.T) {
	for name, made := range map[string]int{"the first try was served": 1, "it was not": 0} {
		t.Run(name, func(t *testing.T) {
			r := newFixture(t, func(s *setup) { s.server.Lag = 30 * time.Second })
			request := must(r.Prepare(r.ctx, r.spec(r.class(""), model.Spot, "m5.large")))
			fault := awsemu.Fault{Kind: awsemu.ServerError, Actions: []string{createFleet}, Hang: time.Millisecond}
			if made == 1 {
				fault.Kind = awsemu.Timeout
			}
			endFault := r.server.AddFault(fault)
			_, err := r.Launch(r.ctx, request)
			wantUnknownOutcome(t, err)
			endFault()
			r.server.SetPolicy(awsemu.Policy{Deny: []string{createFleet}})
			_, err = r.Launch(r.ctx, request)
			wantUnknownOutcome(t, err)

			r.clock.Step(time.Minute)
			launched, err := r.Launch(r.ctx, request)
			_, refused := errors.AsType[*cloud.LaunchError](err)
			want(t, "refused", refused, made == 0)
			want(t, "found", launched.Instance.ID != "", made == 1)
		})
	}
}

func wantUnknownOutcome(t *testing.T, err error) {
	t.Helper()
	if _, refused := errors.AsType[*cloud.LaunchError](err); err == nil || refused {
		t.Fatalf("got %v, want an error that is no refusal", err)
	}
}

// throttledOnce returns a request whose first call was throttled.
func throttledOnce(t *testing.T) (*fixture, cloud.Request) {
	t.Helper()
	r := newFixture(t)
	request := must(r.Prepare(r.ctx, r.spec(r.class(""), model.Spot, "m5.large")))
	endFault := r.fail(awsemu.Throttle, createFleet)
	_, err := r.Launch(r.ctx, request)
	wantUnknownOutcome(t, err)
	endFault()
	return r, request
}

func TestThrottlingSlowsLaunchesAndCoolsNothing(t *testing.T) {
	r, request := throttledOnce(t)

	throttledAt := r.clock.Now()
	var launch errgroup.Group
	launch.Go(func() error { _, err := r.Launch(r.ctx, request); return err })
	r.await("the launch", 10*time.Millisecond, func() bool { return len(r.account.History()) == 1 })
	check(launch.Wait())
	if waited := r.account.History()[0].LaunchTime.Sub(throttledAt); waited < 200*time.Millisecond {
		t.Errorf("the next call came after %v", waited)
	}
}

func TestALaunchErrorAfterThrottlingNeedsNoWait(t *testing.T) {
	r, request := throttledOnce(t)
	r.account.AddShortage(ec2.Shortage{Type: "m5.large"})
	r.clock.Step(time.Second)
	_, err := r.Launch(r.ctx, request)
	want(t, "code", as[*cloud.LaunchError](t, err).Code, ec2.CodeNoCapacity)
}

func TestAFleetOverTheLimitOfRunInstancesCoolsNothing(t *testing.T) {
	r := newFixture(t, func(s *setup) { s.server.NoThrottling = false })
	spec := r.spec(r.class(""), model.Spot, "m5.large", "c5.large")
	r.server.TakeLaunchTokens(1000)
	_, err := r.try(spec)
	launchErr := as[*cloud.LaunchError](t, err)
	want(t, "code", launchErr.Code, ec2.CodeThrottled)
	want(t, "cool-downs", launchErr.Cooldowns, nil)
	r.clock.Step(time.Second)
	spec.Attempt++
	r.launch(spec)
}

func TestAPolicyThatDeniesSomeTypesLeavesTheOthers(t *testing.T) {
	r := newFixture(t, func(s *setup) { s.server.Policy.InstanceTypes = []string{"m5.large"} })
	_, err := r.try(r.spec(r.class("subnetSelectorTerms: [{id: subnet-a}]"), model.OnDemand, "c5.large", "t3.small"))
	var avoided []string
	for _, c := range as[*cloud.LaunchError](t, err).Cooldowns {
		avoided = append(avoided, c.InstanceType)
	}
	want(t, "types avoided", avoided, []string{"c5.large", "t3.small"})
}

func TestTemplatesAreSharedRemadeAndSwept(t *testing.T) {
	r := newFixture(t)
	class := r.class("")
	r.launch(r.spec(class, model.OnDemand, "m5.large", "c5.large"))
	r.launch(r.spec(class, model.OnDemand, "c5.large"))
	want(t, "templates for types with one image and pod limit", len(r.account.Templates()), 1)
	first := r.account.Templates()[0]
	if !strings.HasPrefix(first.Name, "karpenter.k8s.aws/") {
		t.Errorf("the template is named %s", first.Name)
	}

	check(r.account.DeleteTemplate(ec2.TemplateRef{ID: first.ID}))
	spec := r.spec(class, model.OnDemand, "m5.large")
	_, err := r.try(spec)
	want(t, "cool-downs for a deleted template", as[*cloud.LaunchError](t, err).Cooldowns, nil)
	spec.Attempt++
	r.launch(spec)

	must(r.account.CreateTemplate("someone-elses", nil, ec2.LaunchData{}))
	r.await("the sweep", 5*time.Minute, func() bool { return len(r.account.Templates()) == 1 })
	want(t, "template left", r.account.Templates()[0].Name, "someone-elses")
}

func TestOneUnknownInstanceSparesTheRestOfABatch(t *testing.T) {
	r := newFixture(t)
	class := r.class("")
	var calls errgroup.Group
	ids := []string{r.launch(r.spec(class, model.Spot, "m5.large")).ID, r.launch(r.spec(class, model.Spot, "m5.large")).ID}
	for _, id := range ids {
		calls.Go(func() error { return r.Terminate(r.ctx, id) })
	}
	if err := r.Terminate(r.ctx, "i-0123456789abcdef0"); !errors.Is(err, cloud.ErrNotFound) {
		t.Errorf("got %v, want ErrNotFound", err)
	}
	check(calls.Wait())
	want(t, "instances left", len(r.account.Instances()), 0)
}

func TestAHealthyZonesInstanceIsFoundWhileAnotherZoneIsDown(t *testing.T) {
	r := newFixture(t)
	instance := r.launch(r.spec(r.class(""), model.OnDemand, "m5.large"))
	r.server.AddFault(awsemu.Fault{Kind: awsemu.ZonalOutage, Zone: zoneB})
	want(t, "zone", must(r.Instance(r.ctx, instance.ID)).Zone, zoneA)
	if listed, err := r.Instances(r.ctx); err == nil {
		t.Errorf("listed %d instances, want an error", len(listed))
	}
}

func TestAnInstanceThatEC2HasForgottenCountsAsEnded(t *testing.T) {
	r := newFixture(t)
	class := r.class("")
	gone, running := r.launch(r.spec(class, model.Spot, "m5.large")), r.launch(r.spec(class, model.Spot, "m5.large"))
	check(r.account.Terminate(gone.ID))
	r.clock.Step(2 * time.Hour)
	if err := r.Terminate(r.ctx, gone.ID); !errors.Is(err, cloud.ErrNotFound) {
		t.Errorf("got %v, want ErrNotFound", err)
	}
	want(t, "EC2's answer", r.lastCall("ec2:TerminateInstances").Code, "UnauthorizedOperation")

	r.server.SetPolicy(awsemu.Policy{Deny: []string{"ec2:TerminateInstances"}})
	want(t, "a true denial is reported", as[*cloud.CallError](t, r.Terminate(r.ctx, running.ID)).Denied, true)
}

func TestACallThatIsStillBeingServedIsNoLaunchError(t *testing.T) {
	r := newFixture(t, func(s *setup) { s.server.Lag = time.Minute })
	request := must(r.Prepare(r.ctx, r.spec(r.class(""), model.Spot, "m5.large")))
	r.server.AddFault(awsemu.Fault{Kind: awsemu.InProgress, Actions: []string{createFleet}, Times: 1})
	_, err := r.Launch(r.ctx, request)
	wantUnknownOutcome(t, err)
	want(t, "instance", must(r.Launch(r.ctx, request)).Instance.ID, r.account.History()[0].ID)
	want(t, "instances made", len(r.account.History()), 1)
}

func TestALaunchErrorNeverHidesAnEarlierTrysInstance(t *testing.T) {
	r := newFixture(t)
	request := must(r.Prepare(r.ctx, r.spec(r.class(""), model.Spot, "m5.large")))
	r.server.SetHooks(awsemu.Hooks{After: func(awsemu.Call) awsemu.Verdict {
		r.server.SetPolicy(awsemu.Policy{Deny: []string{createFleet}})
		return awsemu.Drop
	}})
	_, err := r.Launch(r.ctx, request)
	wantUnknownOutcome(t, err)
	want(t, "instance", must(r.Launch(r.ctx, request)).Instance.ID, r.account.History()[0].ID)
}

func TestAFleetNamesNoMoreTemplatesThanEC2Allows(t *testing.T) {
	r := newFixture(t)
	spec := r.spec(r.class("subnetSelectorTerms: [{id: subnet-a}]"), model.OnDemand, "m5.large")
	for pods := range int64(59) {
		other := *spec.Choices[0].Type
		other.Name, other.Capacity = fmt.Sprint("other.", pods), model.Resources{corev1.ResourcePods: 100 + pods}
		spec.Choices = append(spec.Choices, model.Choice{Type: &other, Offering: spec.Choices[0].Offering})
	}
	want(t, "type", r.launch(spec).Type.Name, "m5.large")
	want(t, "templates", len(r.account.Templates()), 50)
}

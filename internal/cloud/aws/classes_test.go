package aws_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	awsv1 "github.com/dovetail-autoscaler/dovetail/api/aws/v1"
	karpv1 "github.com/dovetail-autoscaler/dovetail/api/karpenter/v1"
	"github.com/dovetail-autoscaler/dovetail/internal/cloud"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/sandbox/awsemu"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/ec2"
)

func TestAClassThatCannotLaunchSaysWhy(t *testing.T) {
	r := newFixture(t, func(s *setup) { s.provider.Kubernetes = providerOptions("v1.34.3-eks-1").Kubernetes })
	for _, c := range []struct{ fields, reason, message string }{
		{"subnetSelectorTerms: [{tags: {discovery: other}}]", "SubnetsNotFound", "select no subnet"},
		{"securityGroupSelectorTerms: [{id: sg-gone}]", "SecurityGroupsNotFound", "select no security group"},
		{"subnetSelectorTerms: [{id: ''}]", "SubnetsNotFound", "select no subnet"},
		{"securityGroupSelectorTerms: [{name: ''}]", "SecurityGroupsNotFound", "select no security group"},
		{"amiSelectorTerms: [{id: ami-gone}]", "AMINotFound", "select no available image"},
		{"amiSelectorTerms: [{owner: amazon}]", "AMINotFound", "has no alias, id, name, tags or ssmParameter"},
		{"amiSelectorTerms: [{alias: al2@latest}]", "UnsupportedAlias", "no AL2 images for Kubernetes 1.34"},
		{"amiSelectorTerms: [{alias: windows2025@latest}]", "UnsupportedAlias", "the first being for 1.35"},
		{"placementGroupSelector: {name: gone}", "PlacementGroupNotFound", `"gone"`},
		{"tags: {karpenter.sh/nodepool: x}", "TagValidationFailed", "karpenter.sh/nodepool"},
		{"userData: " + strings.Repeat("x", 16<<10), "UserDataInvalid", "EC2 allows 16384"},
		{"{userData: '[settings', amiSelectorTerms: [{alias: bottlerocket@latest}]}", "UserDataInvalid", "not valid TOML at line 1"},
		{"{role: '', instanceProfile: gone}", "InstanceProfileNotFound", "gone"},
		{"networkInterfaces: [{networkCardIndex: 99, deviceIndex: 0, interfaceType: interface}]", "NoInstanceTypes", "no instance type suits"},
	} {
		t.Run(c.reason, func(t *testing.T) {
			class := newClass(c.fields)
			err := r.resolve(class)
			if err == nil {
				err = r.validate(r.ctx, class)
			}
			if got := as[*cloud.Unusable](t, err); got.Reason != c.reason || !strings.Contains(got.Message, c.message) {
				t.Errorf("got %s: %s; want it to say %q", got.Reason, got.Message, c.message)
			}
		})
	}
}

func TestADeniedCallGivesOneLineThatNamesIt(t *testing.T) {
	r := newFixture(t)
	for _, action := range []string{
		"ssm:GetParameter", "ec2:DescribeSubnets", "ec2:DescribeSecurityGroups", "ec2:DescribeImages",
		"iam:GetInstanceProfile", "iam:CreateInstanceProfile", "iam:AddRoleToInstanceProfile", "ec2:CreateLaunchTemplate", createFleet,
	} {
		r.server.SetPolicy(awsemu.Policy{Deny: []string{action}})
		class := newClass("role: " + strings.ReplaceAll(action, ":", "-"))
		err := r.resolve(class)
		if err == nil {
			err = r.validate(r.ctx, class)
		}
		if err == nil || strings.Contains(err.Error(), "\n") ||
			!strings.HasPrefix(err.Error(), action+" failed: ") || !strings.HasSuffix(err.Error(), "the controller's IAM policy must allow "+action) {
			t.Errorf("with %s denied, got %v", action, err)
		}
	}
}

func TestValidationLaunchesNothingAndWaitsForANewProfile(t *testing.T) {
	r := newFixture(t, func(s *setup) { s.account.ProfileLag = 8 * time.Second })
	class := r.class("")
	want(t, "code", as[*cloud.CallError](t, r.validate(r.ctx, class)).Code, ec2.CodeInvalidValue)
	r.clock.Step(8 * time.Second)
	check(r.validate(r.ctx, class))
	want(t, "instances", len(r.account.History()), 0)
}

func TestValidationTriesWhatThePoolsAllow(t *testing.T) {
	r := newFixture(t, func(s *setup) { s.server.Policy.InstanceTypes = []string{"c6g.large"} })
	class := r.class("")
	pool := func(class, requirements string) (p karpv1.NodePool) {
		check(yaml.UnmarshalStrict([]byte("{nodeClassRef: {name: "+class+"}, requirements: ["+requirements+"]}"), &p.Spec.Template.Spec))
		p.Name = "pool"
		return p
	}
	const compute = `{key: karpenter.k8s.aws/instance-family, operator: In, values: [c6g]}, {key: team, operator: In, values: [a]},
 {key: topology.kubernetes.io/zone, operator: In, values: [us-east-1b]}, {key: karpenter.sh/capacity-type, operator: In, values: [spot]}`

	err := r.validate(r.ctx, class, pool("default", ""), pool("other", compute))
	want(t, "reason", as[*cloud.Unusable](t, err).Reason, "RunInstancesAuthCheckFailed")
	check(r.validate(r.ctx, class, pool("default", ""), pool("default", compute)))
	want(t, "subnet", r.lastCall("ec2:RunInstances").Params.Get("NetworkInterface.1.SubnetId"), "subnet-b")
}

func TestValidationWithoutDryRunsWritesNothing(t *testing.T) {
	r := newFixture(t, func(s *setup) { s.provider.DisableDryRun = true })
	class := r.class("")
	r.server.SetPolicy(awsemu.Policy{ReadOnly: true})
	check(r.validate(r.ctx, class))
}

func TestTheNewestImageThatIsNotDeprecatedWins(t *testing.T) {
	r := newFixture(t)
	now := r.clock.Now()
	for _, image := range []ec2.Image{
		{ID: "ami-old", Name: "base-1", Created: now.Add(-4 * time.Hour)},
		{ID: "ami-new", Name: "base-2", Created: now.Add(-3 * time.Hour)},
		{ID: "ami-retired", Name: "base-3", Created: now.Add(-2 * time.Hour), Deprecated: now.Add(-time.Minute)},
		{ID: "ami-arm", Name: "base-4", Created: now.Add(-time.Hour), Deprecated: now.Add(-time.Minute), Arch: "arm64"},
		{ID: "ami-strangers", Name: "base-5", Owner: "999999999999"},
	} {
		r.account.AddImage(image)
	}
	var got []string
	for _, image := range must(r.ResolveImages(r.ctx, newClass("amiSelectorTerms: [{name: 'base-*'}]"))) {
		got = append(got, image.ID)
	}
	want(t, "images", got, []string{"ami-arm", "ami-new"})
}

func TestEachAliasGivesEachKindOfHardwareItsImage(t *testing.T) {
	r := newFixture(t)
	for alias, variants := range map[string][]string{
		"al2023@latest":        {"standard", "standard", "nvidia", "neuron"},
		"al2023@v20260101":     {"standard", "standard", "nvidia", "neuron"},
		"al2@v20250101":        {"standard", "standard", "gpu", "gpu"},
		"bottlerocket@v1.50.0": {"standard", "standard", "nvidia", "standard"},
	} {
		class := r.class("amiSelectorTerms: [{alias: " + alias + "}]")
		for i, name := range []string{"m5.large", "m6g.large", "g5.xlarge", "inf2.xlarge"} {
			instance := r.launch(r.spec(class, model.OnDemand, name))
			want(t, alias+" on "+name, []string{instance.Image.Variant, instance.Image.Arch}, []string{variants[i], instance.Type.Arch})
		}
	}
}

func TestANewReleaseIsTakenUpAfterADay(t *testing.T) {
	r := newFixture(t)
	first := r.class("").Status.AMIs
	r.account.ReleaseImages(ec2.AL2023, false)
	r.clock.Step(23 * time.Hour)
	want(t, "images", r.class("").Status.AMIs, first)
	r.clock.Step(2 * time.Hour)
	if later := r.class("").Status.AMIs; later[0].ID == first[0].ID {
		t.Errorf("still %s", first[0].ID)
	}
}

func TestProfilesAreKeptWhileAnythingUsesThem(t *testing.T) {
	r := newFixture(t)
	const folder = "/karpenter/us-east-1/demo/class-uid/"
	tags := ec2.Tags{
		"kubernetes.io/cluster/demo": "owned", "eks:eks-cluster-name": "demo",
		"topology.kubernetes.io/region": "us-east-1", "karpenter.k8s.aws/ec2nodeclass": "default",
	}
	r.account.AddProfile(ec2.InstanceProfile{Name: "demo_123", Path: folder, Role: "node", Tags: tags})
	r.account.AddProfile(ec2.InstanceProfile{Name: "someone-elses", Path: "/", Role: "node"})
	class := newClass("")
	class.Status.InstanceProfile = "demo_123"
	check(r.resolve(class))
	want(t, "the profile that Karpenter made", class.Status.InstanceProfile, "demo_123")
	instance := r.launch(r.spec(class, model.OnDemand, "m5.large"))

	class.Spec.Role = "team/other"
	made := must(r.account.Profile(must(r.EnsureProfile(r.ctx, class))))
	want(t, "role and path of the new profile", []string{made.Role, made.Path}, []string{"other", folder})
	want(t, "its tags", made.Tags, tags)
	want(t, "its name, if the status was never written", must(r.EnsureProfile(r.ctx, class)), made.Name)

	sweep := func(keep string) (left []string) {
		check(r.SweepProfiles(r.ctx, map[string]bool{keep: true}))
		for _, p := range r.account.Profiles() {
			left = append(left, p.Role)
		}
		slices.Sort(left)
		return left
	}
	want(t, "roles of the profiles left while one is new", sweep(""), []string{"node", "node", "other"})
	r.clock.Step(2 * time.Hour)
	want(t, "while an instance has the other", sweep(made.Name), []string{"node", "node", "other"})
	check(r.account.Terminate(instance.ID))
	want(t, "once it has ended", sweep(made.Name), []string{"node", "other"})

	class.Spec.Role, class.Status.InstanceProfile = "node", "someone-elses"
	check(r.Release(r.ctx, class))
	want(t, "profiles after the class", len(r.account.Profiles()), 1)
	must(r.account.Profile("someone-elses"))
}

func TestEachKindOfReservationIsBoughtInItsOwnWay(t *testing.T) {
	r := newFixture(t)
	for market, reservation := range map[string]ec2.Reservation{
		"on-demand":         {},
		"capacity-block":    {Block: true, End: r.clock.Now().Add(time.Hour)},
		"reserved-capacity": {Interruptible: true},
	} {
		reservation.Type, reservation.Zone, reservation.Count = "m5.large", zoneB, 1
		id := r.account.AddReservation(reservation).ID
		class := r.class("capacityReservationSelectorTerms: [{id: " + id + "}]")
		late := r.spec(class, model.Reserved, "m5.large")
		instance := r.launch(r.spec(class, model.Reserved, "m5.large"))
		want(t, "market", r.lastCall(createFleet).Params.Get("TargetCapacitySpecification.DefaultTargetCapacityType"), market)
		described := must(r.Instance(r.ctx, instance.ID))
		want(t, market+" instance", []string{described.CapacityType, described.Reservation}, []string{model.Reserved, id})
		want(t, market+" free count", r.Inventory().Classes["default"].Reservations, map[string]int{id: 0})

		_, err := r.try(late)
		cooldowns := as[*cloud.LaunchError](t, err).Cooldowns
		want(t, market+" cool-downs", cooldowns, []model.Cooldown{{Reservation: id, Code: "ReservationCapacityExceeded", Until: r.clock.Now().Add(3 * time.Minute)}})
	}
}

func TestAnEmptyListOfReservationsIsRejectedWhileANodeRunsInOne(t *testing.T) {
	r := newFixture(t)
	id := r.account.AddReservation(ec2.Reservation{Type: "m5.large", Zone: zoneA, Count: 2}).ID
	class := r.class("capacityReservationSelectorTerms: [{id: " + id + "}]")
	class.SetCondition(awsv1.ConditionCapacityReservationsReady, metav1.ConditionTrue, "", "", r.clock.Now())
	r.launch(r.spec(class, model.Reserved, "m5.large"))
	r.await("the instance to be listed", time.Second, func() bool { return len(r.Inventory().Instances) == 1 })

	r.fail(awsemu.EmptyList, "ec2:DescribeCapacityReservations")
	_, err := r.ResolveReservations(r.ctx, class)
	want(t, "the answer is in doubt", as[*cloud.Unusable](t, err).Empty, true)
	class.Generation++
	want(t, "reservations of an edited class", must(r.ResolveReservations(r.ctx, class)), nil)
}

func TestAReservationThatEndsIsListedUntilItsNodeIsSeenToHaveLeft(t *testing.T) {
	r := newFixture(t)
	ending := r.account.AddReservation(ec2.Reservation{Type: "m5.large", Zone: zoneA, Count: 1, End: r.clock.Now().Add(2 * time.Hour)}).ID
	lasting := r.account.AddReservation(ec2.Reservation{Type: "c5.large", Zone: zoneA, Count: 1}).ID
	class := r.class("capacityReservationSelectorTerms: [{id: " + ending + "}, {id: " + lasting + "}]")
	class.SetCondition(awsv1.ConditionCapacityReservationsReady, metav1.ConditionTrue, "", "", r.clock.Now())
	r.launch(r.spec(class, model.Reserved, "m5.large"))
	r.await("the instance to be listed", time.Second, func() bool { return len(r.Inventory().Instances) == 1 })

	r.fail(awsemu.ServerError, "ec2:DescribeSubnets") // holds the inventory back
	r.clock.Step(3 * time.Hour)
	_, err := r.ResolveReservations(r.ctx, class)
	want(t, "the answer is in doubt", as[*cloud.Unusable](t, err).Empty, true)

	r.server.ClearFaults()
	r.await("the instance to leave", time.Second, func() bool { return r.Inventory().Instances[0].Reservation == "" })
	want(t, "reservations", len(must(r.ResolveReservations(r.ctx, class))), 1)
}

func TestACapacityBlockExpiresFortyMinutesBeforeItsEnd(t *testing.T) {
	r := newFixture(t)
	block := r.account.AddReservation(ec2.Reservation{Type: "m5.large", Zone: zoneA, Count: 1, Block: true, End: r.clock.Now().Add(41 * time.Minute)})
	class := newClass("capacityReservationSelectorTerms: [{id: " + block.ID + "}, {id: cr-gone}]")
	want(t, "state", must(r.ResolveReservations(r.ctx, class))[0].State, "active")
	r.clock.Step(time.Minute)
	want(t, "state", must(r.ResolveReservations(r.ctx, class))[0].State, "expiring")
	r.clock.Step(time.Hour)
	want(t, "reservations", must(r.ResolveReservations(r.ctx, class)), nil)
}

func TestAFullSpreadGroupClosesOneZoneToOneClass(t *testing.T) {
	r := newFixture(t)
	r.account.AddPlacementGroup(ec2.PlacementGroup{Name: "apart", Strategy: "spread"})
	class := r.class("placementGroupSelector: {name: apart}")
	for range 7 {
		r.launch(r.spec(class, model.OnDemand, "m5.large"))
	}
	launched := must(r.try(r.spec(class, model.OnDemand, "m5.large")))
	want(t, "zone", launched.Instance.Zone, zoneB)
	want(t, "cool-downs", launched.Cooldowns, []model.Cooldown{{Class: "default", Zone: zoneA, Code: ec2.CodeNoCapacity, Until: r.clock.Now().Add(3 * time.Minute)}})
}

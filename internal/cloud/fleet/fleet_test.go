package fleet_test

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	awsv1 "github.com/dovetail-autoscaler/dovetail/api/aws/v1"
	karpv1 "github.com/dovetail-autoscaler/dovetail/api/karpenter/v1"
	"github.com/dovetail-autoscaler/dovetail/internal/cloud"
	"github.com/dovetail-autoscaler/dovetail/internal/cloud/fleet"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

var request = fleet.Request{
	Token: "dovetail-uid-0", Claim: "general-abcde", Class: "default", CapacityType: model.Spot, Tags: map[string]string{"team": "a"},
	Options: []fleet.Option{
		{Type: "m5.xlarge", VCPUs: 4, Zone: "a", Subnet: "subnet-a", Template: "one", Image: "ami-1"},
		{Type: "g5.2xlarge", VCPUs: 8, Zone: "a", Subnet: "subnet-a", Template: "two", Image: "ami-2"},
	},
}

func TestEachErrorCoolsDownOnlyWhatItConcerns(t *testing.T) {
	now := time.Unix(0, 0)
	pool := model.Cooldown{InstanceType: "m5.xlarge", Zone: "a", CapacityType: model.Spot}
	ownPool := pool
	ownPool.Class = "default"
	class := model.Cooldown{Class: "default", ClassError: true}
	image, subnet := class, class
	image.Image, subnet.Subnet = "ami-1", "subnet-a"
	for _, c := range []struct {
		code, message string
		want          model.Cooldown
		wait          time.Duration
	}{
		{code: "InsufficientInstanceCapacity", want: pool, wait: 3 * time.Minute},
		{code: "UnfulfillableCapacity", want: pool, wait: 3 * time.Minute},
		{code: "Unsupported", want: model.Cooldown{Class: "default", InstanceType: "m5.xlarge", Zone: "a"}, wait: 30 * time.Minute},
		{code: "InsufficientFreeAddressesInSubnet", want: model.Cooldown{Subnet: "subnet-a"}, wait: 3 * time.Minute},
		{code: "MaxSpotInstanceCountExceeded", want: model.Cooldown{CapacityType: model.Spot, QuotaGroup: "Standard", MinVCPUs: 4}, wait: 3 * time.Minute},
		{code: "AuthFailure.ServiceLinkedRoleCreationNotPermitted", want: model.Cooldown{CapacityType: model.Spot}, wait: 3 * time.Minute},
		{code: "MaxFleetCountExceeded", wait: time.Minute},
		{code: "InvalidGroup.NotFound", want: class, wait: 20 * time.Second},
		{code: "InvalidParameterValue", message: "Iops to volume size ratio of 750 is too high", want: class, wait: 3 * time.Minute},
		{code: "InvalidParameterCombination", message: "throughput can only be specified for gp3", want: class, wait: 3 * time.Minute},
		{code: "InvalidKMSKey.Id", want: class, wait: 3 * time.Minute},
		{code: "InvalidBlockDeviceMapping", want: image, wait: 3 * time.Minute},
		{code: "InvalidAMIID.NotFound", want: image, wait: 20 * time.Second},
		{code: "InvalidParameter", message: "sg-1 and subnet-a belong to different networks", want: subnet, wait: 3 * time.Minute},
		{code: "InvalidSubnetID.NotFound", want: subnet, wait: 20 * time.Second},
		{code: "InvalidParameterValue", message: "Invalid IAM Instance Profile name", want: model.Cooldown{Class: "default"}, wait: 5 * time.Second},
		{code: "InvalidParameterCombination", message: "The instance type does not support these IOPS", want: ownPool, wait: 3 * time.Minute},
		{code: "InvalidBlockDeviceMapping", message: "m5.xlarge takes fewer volumes", want: ownPool, wait: 3 * time.Minute},
		{code: "UnauthorizedOperation", want: ownPool, wait: 3 * time.Minute},
		{code: "SomethingNew", want: ownPool, wait: 3 * time.Minute},
		{code: "RequestLimitExceeded"},
		{code: "InternalError"},
		{code: "InvalidLaunchTemplateName.NotFoundException"},
		{code: "InvalidLaunchTemplateId.VersionNotFound"},
	} {
		var want []model.Cooldown
		if c.wait > 0 {
			c.want.Code, c.want.Message, c.want.Until = c.code, c.message, now.Add(c.wait)
			want = append(want, c.want)
		}
		got := request.LaunchError([]fleet.Failure{{Code: c.code, Message: c.message, Type: "m5.xlarge", Zone: "a"}}, now).Cooldowns
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", c.code, diff)
		}
	}
}

func TestAnErrorIsReadBesideThoseOfTheOtherOptions(t *testing.T) {
	const pointer = "UnfulfillableCapacity: Failed to fulfill capacity. Please review errors in the response."
	settings := []model.Cooldown{{Class: "default", ClassError: true, Image: "ami-1", Subnet: "subnet-a", CapacityType: model.Spot}}
	pool := func(class, name string) model.Cooldown {
		return model.Cooldown{Class: class, InstanceType: name, Zone: "a", CapacityType: model.Spot}
	}
	for _, c := range []struct {
		// The first error is m5.large's, and the second that of the other type.
		first, second, other string
		want                 []model.Cooldown
	}{
		{"SomethingNew", "SomethingNew", "c5.large", settings},
		{"SomethingNew", pointer, "c5.large", settings},
		{"SomethingNew", "SomethingNew", "m5.xlarge", []model.Cooldown{pool("default", "m5.large"), pool("default", "m5.xlarge")}},
		{"SomethingNew", "InsufficientInstanceCapacity", "c5.large", []model.Cooldown{pool("default", "m5.large"), pool("", "c5.large")}},
		{"Server.InternalError", "Server.InternalError", "c5.large", []model.Cooldown{pool("default", "m5.large"), pool("default", "c5.large")}},
		{"InvalidGroup.NotFound", "UnfulfillableCapacity", "c5.large", []model.Cooldown{{Class: "default", ClassError: true}}},
		{"RequestLimitExceeded", pointer, "c5.large", nil},
		{"InternalError", pointer, "c5.large", nil},
		{"InternalError", "UnfulfillableCapacity", "c5.large", []model.Cooldown{pool("", "c5.large")}},
	} {
		r := fleet.Request{Class: "default", CapacityType: model.Spot}
		var failures []fleet.Failure
		for _, pair := range [][2]string{{"m5.large", c.first}, {c.other, c.second}} {
			code, message, _ := strings.Cut(pair[1], ": ")
			r.Options = append(r.Options, fleet.Option{Type: pair[0], Zone: "a", Subnet: "subnet-a", Image: "ami-1"})
			failures = append(failures, fleet.Failure{Code: code, Message: message, Type: pair[0], Zone: "a"})
		}
		got := r.LaunchError(failures, time.Time{}).Cooldowns
		if diff := cmp.Diff(c.want, got, cmpopts.IgnoreFields(model.Cooldown{}, "Code", "Until")); diff != "" {
			t.Errorf("%s, and %s for %s (-want +got):\n%s", c.first, c.second, c.other, diff)
		}
	}
}

func TestALaunchThatWorkedBlamesNoSettingThatItUsed(t *testing.T) {
	failures := []fleet.Failure{{Code: "InvalidGroup.NotFound", Type: "m5.xlarge"}, {Code: "InvalidBlockDeviceMapping", Type: "m5.xlarge"}}
	got := request.Cooldowns(failures, cloud.Instance{Type: "g5.2xlarge", Zone: "a", Subnet: "subnet-a", ImageID: "ami-2"}, time.Time{})
	if len(got) != 1 || got[0].Image != "ami-1" {
		t.Errorf("got %+v, want only the other image avoided", got)
	}
}

func TestALaunchErrorNamesTheCauseThatNeedsSomeoneToAct(t *testing.T) {
	got := request.LaunchError([]fleet.Failure{
		{Code: "InsufficientInstanceCapacity", Type: "m5.xlarge"}, {Code: "MaxSpotInstanceCountExceeded", Type: "g5.2xlarge"},
	}, time.Time{})
	if got.Code != "MaxSpotInstanceCountExceeded" || len(got.Cooldowns) != 2 {
		t.Errorf("got %+v", got)
	}
}

func TestACallNamesOneCapacityBlock(t *testing.T) {
	for kind, want := range map[string]int{awsv1.ReservationTypeDefault: 2, awsv1.ReservationTypeCapacityBlock: 1} {
		spec := cloud.LaunchSpec{Claim: &karpv1.NodeClaim{}, Class: &awsv1.EC2NodeClass{}, Subnets: map[string]string{"a": "subnet-a", "b": "subnet-b"}}
		for _, zone := range []string{"a", "b"} {
			spec.Choices = append(spec.Choices, model.Choice{Type: &model.InstanceType{Name: "p5.48xlarge"}, Offering: model.Offering{
				Zone: zone, CapacityType: model.Reserved, Reservation: "cr-" + zone, Labels: map[string]string{awsv1.LabelCapacityReservationType: kind},
			}})
		}
		if got, _, err := fleet.New(spec); err != nil || len(got.Options) != want {
			t.Errorf("of two %s reservations, want %d named, got %+v and error %v", kind, want, got.Options, err)
		}
	}
}

func TestAStoredRequestOfVersion1Opens(t *testing.T) {
	recorded, err := os.ReadFile("testdata/request-v1.txt")
	if err != nil {
		t.Fatal(err)
	}
	fresh, err := request.Encode()
	if err != nil {
		t.Fatal(err)
	}
	for _, stored := range []cloud.Request{cloud.Request(recorded), fresh} {
		got, err := fleet.Decode(stored)
		if diff := cmp.Diff(request, got); err != nil || diff != "" {
			t.Errorf("error %v; request (-want +got):\n%s", err, diff)
		}
	}
	for stored, problem := range map[cloud.Request]string{"v2" + fresh[2:]: "version", fresh[:40]: "damaged"} {
		if _, err := fleet.Decode(stored); err == nil || !strings.Contains(err.Error(), problem) {
			t.Errorf("got %v, want an error with %q", err, problem)
		}
	}
}

func TestARequestKeepsWithinWhatEC2Accepts(t *testing.T) {
	spec := cloud.LaunchSpec{Claim: &karpv1.NodeClaim{}, Class: &awsv1.EC2NodeClass{}, Subnets: map[string]string{"a": "subnet-a"}}
	for i := range 100 {
		kind := &model.InstanceType{Name: fmt.Sprint("type-", i)}
		for _, o := range []model.Offering{
			{Zone: "nowhere", CapacityType: model.Spot}, {Zone: "a", CapacityType: model.Spot},
			{Zone: "a", CapacityType: model.Spot}, {Zone: "a", CapacityType: model.OnDemand},
		} {
			spec.Choices = append(spec.Choices, model.Choice{Type: kind, Offering: o})
		}
	}
	got, choices, err := fleet.New(spec)
	if err != nil || len(got.Options) != 60 || len(choices) != 60 || got.Options[59].Type != "type-59" || got.CapacityType != model.Spot {
		t.Errorf("got error %v and %+v", err, got)
	}
}

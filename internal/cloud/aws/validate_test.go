package aws_test

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	"sigs.k8s.io/yaml"

	awsv1 "github.com/dovetail-autoscaler/dovetail/api/aws/v1"
	karpv1 "github.com/dovetail-autoscaler/dovetail/api/karpenter/v1"
	"github.com/dovetail-autoscaler/dovetail/internal/cloud"
	"github.com/dovetail-autoscaler/dovetail/internal/cloud/fleet"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/sandbox/awsemu"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/ec2"
)

const runInstances = "ec2:RunInstances"

// poolOf returns a pool of the default class that allows the named types.
func poolOf(types ...string) []karpv1.NodePool {
	pools := make([]karpv1.NodePool, 1)
	pools[0].Name = "general"
	check(yaml.UnmarshalStrict([]byte("{nodeClassRef: {name: default}, requirements: [{key: node.kubernetes.io/instance-type, operator: In, values: ["+
		strings.Join(types, ",")+"]}]}"), &pools[0].Spec.Template.Spec))
	return pools
}

// refused launches the types on spot, and returns the cool-downs and what they make of the class.
func (r *fixture) refused(class *awsv1.EC2NodeClass, pools []karpv1.NodePool, types ...string) ([]model.Cooldown, *cloud.Unusable) {
	r.t.Helper()
	_, err := r.try(r.spec(class, model.Spot, types...))
	cooldowns := as[*cloud.LaunchError](r.t, err).Cooldowns
	why, _ := fleet.BlockingError(cooldowns, class, pools, r.Inventory(), instanceTypes, r.clock.Now())
	return cooldowns, why
}

func TestAnErrorInTheClassShowsInADryRunAndInALaunch(t *testing.T) {
	r := newFixture(t)
	r.account.AddSecurityGroup(ec2.SecurityGroup{ID: "sg-far", VPC: "vpc-other"})
	pools := poolOf("m5.large", "c5.large")
	for _, c := range []struct {
		fields, message string
		spoil           func(*awsv1.EC2NodeClassStatus)
	}{
		{fields: "securityGroupSelectorTerms: [{id: sg-far}]", message: "belong to different networks"},
		{fields: disk("volumeSize: 10Gi"), message: "Volume of size 10GB is smaller than snapshot"},
		{fields: disk("volumeSize: 20Gi, volumeType: gp3, iops: 15000"), message: "Iops to volume size ratio"},
		{fields: disk("volumeSize: 20Gi, volumeType: gp2, iops: 3000"), message: "iops is not supported for gp2"},
		{fields: disk("volumeSize: 20Gi, volumeType: gp3, throughput: 1000"), message: "Throughput (MiBps) to iops ratio"},
		{fields: disk("volumeSize: 20Gi, volumeType: st1"), message: "volume size is invalid"},
		{fields: "{role: '', instanceProfile: gone}", message: "Invalid IAM Instance Profile"},
		{message: "'sg-gone' does not exist", spoil: func(s *awsv1.EC2NodeClassStatus) { s.SecurityGroups[0].ID = "sg-gone" }},
		{message: "'subnet-gone' does not exist", spoil: func(s *awsv1.EC2NodeClassStatus) { s.Subnets = []awsv1.Subnet{{ID: "subnet-gone", Zone: zoneA}} }},
		{message: "'[ami-gone]' does not exist", spoil: func(s *awsv1.EC2NodeClassStatus) {
			for i := range s.AMIs {
				s.AMIs[i].ID = "ami-gone"
			}
		}},
	} {
		class := r.class(c.fields)
		if c.spoil != nil {
			c.spoil(&class.Status)
		}
		if err := fleet.ConfirmedError(r.validate(r.ctx, class, pools...), class, nil); err == nil || !strings.Contains(as[*cloud.Unusable](t, err).Message, c.message) {
			t.Errorf("the dry runs give %v, want %q", err, c.message)
		}
		cooldowns, why := r.refused(class, pools, "m5.large", "c5.large")
		if why == nil || !strings.Contains(why.Message, c.message) {
			t.Errorf("a launch gives %v, want %q", why, c.message)
		}
		for _, cooldown := range cooldowns {
			if cooldown.Class == "" || cooldown.InstanceType != "" {
				t.Errorf("%q is taken for a shortage: %+v", c.message, cooldown)
			}
		}
	}
}

func TestOneBadImageOrSubnetLeavesTheClassReady(t *testing.T) {
	r := newFixture(t)
	r.account.AddImage(ec2.Image{ID: "ami-large", Disks: []ec2.Disk{{Device: "/dev/xvda", GiB: 100}}})
	r.account.AddImage(ec2.Image{ID: "ami-small", Arch: "arm64"})
	must(r.account.AddSubnet(ec2.SubnetSpec{ID: "subnet-0", Zone: zoneA, CIDR: "10.9.0.0/24", VPC: "vpc-other"}))
	class := r.class("{amiFamily: AL2023, amiSelectorTerms: [{id: ami-large}, {id: ami-small}], subnetSelectorTerms: [{id: subnet-0}, {id: subnet-b}]}")
	pools := poolOf("m5.large", "m6g.large")
	check(r.validate(r.ctx, class, pools...))
	cooldowns, why := r.refused(class, pools, "m5.large")
	want(t, "why the class is not ready", why, nil)
	want(t, "what is avoided", []string{cooldowns[0].Subnet, cooldowns[1].Image}, []string{"subnet-0", "ami-large"})

	why, _ = fleet.BlockingError(cooldowns, class, poolOf("m5.large"), r.Inventory(), instanceTypes, r.clock.Now())
	want(t, "not ready for a pool that needs that image", why != nil, true)
	class.Status.Subnets = class.Status.Subnets[1:]
	want(t, "cool-downs once a selector finds something else", len(fleet.UpdateCooldowns(cooldowns, class, r.clock.Now(), r.Inventory(), r.clock.Now())), 0)
}

func TestValidationTriesEachSubnet(t *testing.T) {
	r := newFixture(t, func(s *setup) { s.server.Policy.Subnets = []string{"subnet-small"} })
	class := r.class("subnetSelectorTerms: [{tags: {discovery: demo}}, {id: subnet-small}]")
	check(r.validate(r.ctx, class, poolOf("m5.large")...))
	want(t, "dry runs", r.server.Counts()[runInstances], 3)
}

func TestValidationOutlastsTheRateLimitOfRunInstances(t *testing.T) {
	r := newFixture(t)
	class := r.class("")
	r.server.AddFault(awsemu.Fault{Kind: awsemu.Throttle, Actions: []string{runInstances}, Times: 3})
	var validation errgroup.Group
	done := make(chan struct{}, 1)
	validation.Go(func() error { defer func() { done <- struct{}{} }(); return r.validate(r.ctx, class) })
	r.await("the validation", 100*time.Millisecond, func() bool { return len(done) > 0 })
	check(validation.Wait())

	r.clock.Step(time.Minute)
	r.fail(awsemu.ServerError, runInstances)
	want(t, "what an outage gives", as[*cloud.CallError](t, r.validate(r.ctx, class)).Code, ec2.CodeInternal)
}

func TestAClassOfAnotherRegionPassesBeforeTheInstanceTypesAreRead(t *testing.T) {
	class := newFixture(t).class("")
	for i := range class.Status.Subnets {
		class.Status.Subnets[i].Zone = "eu-west-1a"
	}
	check(fleet.Validate(&cloud.Inventory{}, class, poolOf("m5.large"), instanceTypes, func(cloud.LaunchSpec) error { return nil }))
}

// refusing has calls of one action answered with a body, in place of the emulator.
func (r *fixture) refusing(action string, status int, body string) {
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		form := must(io.ReadAll(request.Body))
		if !bytes.Contains(form, []byte("Action="+action+"&")) {
			request.Body = io.NopCloser(bytes.NewReader(form))
			r.server.ServeHTTP(w, request)
			return
		}
		w.WriteHeader(status)
		must(io.WriteString(w, body))
	}))
	r.t.Cleanup(front.Close)
	useEndpoint(r.t, front.URL)
	r.start()
	r.ready()
}

func TestAnUnknownErrorInDryRunsCountsOnlyIfALaunchMeetsItToo(t *testing.T) {
	const body = "<Response><Errors><Error><Code>SomethingNew</Code><Message>no</Message></Error></Errors></Response>"
	r, pools := newAccount(t), poolOf("m5.large")
	r.refusing("RunInstances", http.StatusBadRequest, body)
	class := r.class("")
	check(fleet.ConfirmedError(r.validate(r.ctx, class, pools...), class, nil))
	r.launch(r.spec(class, model.Spot, "m5.large"))

	r.refusing("CreateFleet", http.StatusBadRequest, body)
	cooldowns, _ := r.refused(class, pools, "m5.large")
	want(t, "dry runs are due again", fleet.ValidationKey(class, pools, cooldowns) != fleet.ValidationKey(class, pools, nil), true)
	want(t, "the class's error", as[*cloud.Unusable](t, fleet.ConfirmedError(r.validate(r.ctx, class, pools...), class, cooldowns)).Code, "SomethingNew")
}

func TestAProxysAnswerIsNoErrorInTheClass(t *testing.T) {
	for _, action := range []string{"CreateLaunchTemplate", "CreateFleet"} {
		r := newAccount(t)
		r.refusing(action, http.StatusForbidden, "<html><body>Access denied</body></html>")
		class := r.class("")
		_, launchErr := r.try(r.spec(class, model.Spot, "m5.large", "c5.large"))
		for _, err := range []error{launchErr, r.validate(r.ctx, class)} {
			want(t, "the call that failed", as[*cloud.CallError](t, err).Action, "ec2:"+action)
		}
	}
}

func TestAKeyThatEBSCannotUseIsAnErrorInTheClass(t *testing.T) {
	r := newFixture(t)
	r.account.SetKeyUsable("alias/gone", false)
	class, since := r.class(disk("volumeSize: 20Gi, encrypted: true, kmsKeyID: alias/gone")), r.clock.Now()
	r.launch(r.spec(class, model.OnDemand, "m5.large"))
	r.await("the instance's end to be read", time.Second, func() bool { return len(r.Inventory().Aborted) == 1 })

	now := r.clock.Now()
	why, _ := fleet.BlockingError(fleet.UpdateCooldowns(nil, class, since, r.Inventory(), now), class, nil, r.Inventory(), instanceTypes, now)
	if why == nil || !strings.Contains(why.Message, "The KMS key provided is in an incorrect state") {
		t.Errorf("got %v", why)
	}
	want(t, "cool-downs of a class that was edited since", len(fleet.UpdateCooldowns(nil, class, since.Add(time.Second), r.Inventory(), now)), 0)
}

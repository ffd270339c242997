package awsemu_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awsec2 "github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/smithy-go"
	"go.uber.org/goleak"
	clocktesting "k8s.io/utils/clock/testing"

	"github.com/dovetail-autoscaler/dovetail/internal/testbed/sandbox/awsemu"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/ec2"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// A fixture is an emulator on a clock that stands still, with SDK clients that never retry.
type fixture struct {
	*awsemu.Server
	t       *testing.T
	ctx     context.Context
	clock   *clocktesting.FakeClock
	account *ec2.Account
	config  aws.Config
	ec2     *awsec2.Client
}

func newFixture(t *testing.T, opts awsemu.Options) *fixture {
	t.Helper()
	r := &fixture{t: t, ctx: t.Context(), clock: clocktesting.NewFakeClock(time.Date(2026, 7, 1, 0, 0, 0, 0, time.UTC))}
	r.account = ec2.New(ec2.Options{Clock: r.clock})
	must(r.account.AddSubnet(ec2.SubnetSpec{ID: "subnet-a", Zone: "us-east-1a", CIDR: "10.0.0.0/24", Tags: ec2.Tags{"team": "a<b>"}}))
	must(r.account.AddSubnet(ec2.SubnetSpec{ID: "subnet-b", Zone: "us-east-1b", CIDR: "10.0.1.0/24"}))
	r.account.AddImage(ec2.Image{ID: "ami-1"})
	opts.Cluster = awsemu.Cluster{Name: "demo", Endpoint: "https://api.example", CA: []byte("CA")}
	r.Server = awsemu.New(r.account, opts)
	server := httptest.NewServer(r.Server)
	t.Cleanup(server.Close)
	r.config = aws.Config{
		Region: "us-east-1", BaseEndpoint: &server.URL, HTTPClient: plainBodies{server.Client()},
		Retryer: func() aws.Retryer { return aws.NopRetryer{} },
		Credentials: aws.CredentialsProviderFunc(func(context.Context) (aws.Credentials, error) {
			return aws.Credentials{AccessKeyID: "dummy", SecretAccessKey: "dummy"}, nil
		}),
	}
	r.ec2 = awsec2.NewFromConfig(r.config)
	return r
}

// plainBodies hides the WriteTo method of the SDK's request bodies. It fails once
// the reply has begun, so a quick server can make net/http drop the connection.
// The SDK's retries cover that up, and these clients make none.
type plainBodies struct{ client *http.Client }

func (p plainBodies) Do(r *http.Request) (*http.Response, error) {
	if r.Body != nil {
		r.Body = struct{ io.ReadCloser }{r.Body}
	}
	return p.client.Do(r)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// code returns the AWS error code of a call's outcome, "" for success, or "no reply".
func code[T any](_ T, err error) string {
	if failure, ok := errors.AsType[smithy.APIError](err); ok {
		return failure.ErrorCode()
	}
	if err != nil {
		return "no reply"
	}
	return ""
}

func (r *fixture) want(what, got, want string) {
	r.t.Helper()
	if got != want {
		r.t.Errorf("%s: got %q, want %q", what, got, want)
	}
}

// ownedTags satisfy the standard policy.
var ownedTags = []types.Tag{
	{Key: new("kubernetes.io/cluster/demo"), Value: new("owned")},
	{Key: new("eks:eks-cluster-name"), Value: new("demo")},
	{Key: new("karpenter.sh/nodepool"), Value: new("default")},
}

func templateInput() *awsec2.CreateLaunchTemplateInput {
	return &awsec2.CreateLaunchTemplateInput{
		LaunchTemplateName: new("template"),
		TagSpecifications:  []types.TagSpecification{{ResourceType: types.ResourceTypeLaunchTemplate, Tags: ownedTags}},
		LaunchTemplateData: &types.RequestLaunchTemplateData{
			ImageId: new("ami-1"), UserData: new("aGVsbG8="),
			TagSpecifications: []types.LaunchTemplateTagSpecificationRequest{{ResourceType: types.ResourceTypeNetworkInterface, Tags: ownedTags}},
		},
	}
}

// fleetInput asks for one m5.large in subnet-a, or else an m5.xlarge in subnet-b.
func fleetInput(token string) *awsec2.CreateFleetInput {
	input := &awsec2.CreateFleetInput{
		Type: types.FleetTypeInstant, ClientToken: &token,
		TargetCapacitySpecification: &types.TargetCapacitySpecificationRequest{
			TotalTargetCapacity: new(int32(1)), DefaultTargetCapacityType: types.DefaultTargetCapacityTypeOnDemand,
		},
		LaunchTemplateConfigs: []types.FleetLaunchTemplateConfigRequest{{
			LaunchTemplateSpecification: &types.FleetLaunchTemplateSpecificationRequest{LaunchTemplateName: new("template"), Version: new("$Latest")},
			Overrides: []types.FleetLaunchTemplateOverridesRequest{
				{InstanceType: "m5.large", SubnetId: new("subnet-a"), AvailabilityZone: new("us-east-1a")},
				{InstanceType: "m5.xlarge", SubnetId: new("subnet-b"), AvailabilityZone: new("us-east-1b")},
			},
		}},
	}
	for _, kind := range []types.ResourceType{types.ResourceTypeFleet, types.ResourceTypeInstance, types.ResourceTypeVolume} {
		input.TagSpecifications = append(input.TagSpecifications, types.TagSpecification{ResourceType: kind, Tags: ownedTags})
	}
	return input
}

func (r *fixture) withTemplate() *fixture {
	must(r.ec2.CreateLaunchTemplate(r.ctx, templateInput()))
	return r
}

func (r *fixture) launch() string {
	return must(r.ec2.CreateFleet(r.ctx, fleetInput("token"))).Instances[0].InstanceIds[0]
}

func (r *fixture) describe(ids ...string) (*awsec2.DescribeInstancesOutput, error) {
	return r.ec2.DescribeInstances(r.ctx, &awsec2.DescribeInstancesInput{InstanceIds: ids})
}

func (r *fixture) subnets(filters ...types.Filter) (*awsec2.DescribeSubnetsOutput, error) {
	return r.ec2.DescribeSubnets(r.ctx, &awsec2.DescribeSubnetsInput{Filters: filters})
}

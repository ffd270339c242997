package aws_test

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/config"
	awsec2 "github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/ssm"

	"github.com/dovetail-autoscaler/dovetail/internal/cloud"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/sandbox/process"
)

// startMoto runs moto, an emulator of AWS that owes nothing to this project.
func startMoto(r *fixture) {
	ports, release, err := process.ReservePorts(1)
	check(err)
	r.t.Cleanup(release)
	address := fmt.Sprint("127.0.0.1:", ports[0])
	useEndpoint(r.t, "http://"+address)
	moto := exec.CommandContext(r.ctx, "moto_server", "--host", "127.0.0.1", "--port", fmt.Sprint(ports[0]))
	moto.Env, moto.Stderr = append(os.Environ(), "MOTO_AMIS_PATH=testdata/moto-images.json"), r.t.Output()
	if err := moto.Start(); err != nil {
		r.t.Fatalf("this test needs moto, which \"make test\" installs: %v", err)
	}
	r.t.Cleanup(func() { _ = moto.Wait() }) // the test's context has ended it
	for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(100 * time.Millisecond) {
		connection, err := net.Dial("tcp", address)
		if err == nil {
			check(connection.Close())
			return
		}
		if time.Now().After(deadline) {
			r.t.Fatalf("moto did not start: %v", err)
		}
	}
}

// furnish makes what a cluster's owner would, and returns a function that sends to its queue.
func furnish(ctx context.Context) (send func(body string)) {
	cfg := must(config.LoadDefaultConfig(ctx))
	compute := awsec2.NewFromConfig(cfg)
	tagged := func(kind types.ResourceType) []types.TagSpecification {
		return []types.TagSpecification{{ResourceType: kind, Tags: []types.Tag{{Key: new("discovery"), Value: new(clusterName)}}}}
	}
	vpc := must(compute.CreateVpc(ctx, &awsec2.CreateVpcInput{CidrBlock: new("10.0.0.0/16")})).Vpc.VpcId
	subnet := must(compute.CreateSubnet(ctx, &awsec2.CreateSubnetInput{
		VpcId: vpc, CidrBlock: new("10.0.0.0/24"), AvailabilityZone: new(zoneA), TagSpecifications: tagged(types.ResourceTypeSubnet),
	})).Subnet.SubnetId
	must(compute.CreateSecurityGroup(ctx, &awsec2.CreateSecurityGroupInput{
		VpcId: vpc, GroupName: new("nodes"), Description: new("nodes"), TagSpecifications: tagged(types.ResourceTypeSecurityGroup),
	}))
	must(ssm.NewFromConfig(cfg).PutParameter(ctx, &ssm.PutParameterInput{Name: new("/images/live"), Value: new("ami-0123456789abcdef0"), Type: "String"}))
	role := must(iam.NewFromConfig(cfg).CreateRole(ctx, &iam.CreateRoleInput{RoleName: new("node"), AssumeRolePolicyDocument: new("{}")})).Role.Arn
	must(eks.NewFromConfig(cfg).CreateCluster(ctx, &eks.CreateClusterInput{
		Name: new(clusterName), RoleArn: role, ResourcesVpcConfig: &ekstypes.VpcConfigRequest{SubnetIds: []string{*subnet}},
		KubernetesNetworkConfig: &ekstypes.KubernetesNetworkConfigRequest{ServiceIpv4Cidr: new("10.100.0.0/16")},
	}))
	queues := sqs.NewFromConfig(cfg)
	url := must(queues.CreateQueue(ctx, &sqs.CreateQueueInput{QueueName: new(clusterName)})).QueueUrl
	return func(body string) {
		must(queues.SendMessage(ctx, &sqs.SendMessageInput{QueueUrl: url, MessageBody: &body}))
	}
}

// Moto has no pricing service, honours no client token and enforces no policy.
func TestAnInstanceLivesAndEndsOnMoto(t *testing.T) {
	r := &fixture{t: t, ctx: t.Context(), options: providerOptions("v1.34.0")}
	r.options.InterruptionQueue = clusterName
	startMoto(r)
	send := furnish(r.ctx)
	r.start()
	r.ready()
	if m5, ok := r.Inventory().Catalog.Type("m5.large"); !ok || m5.VCPUs != 2 || m5.MemoryMiB != 8192 || m5.Network.ENIs != 3 || m5.Network.IPv4PerENI != 10 {
		t.Errorf("m5.large is %+v", m5)
	}
	twoCards, _ := r.Inventory().Catalog.Type("c6in.32xlarge")
	want(t, "bandwidth that two cards share", twoCards.Network.BaselineMbps, 200000)

	class := r.class("{amiFamily: AL2023, amiSelectorTerms: [{ssmParameter: /images/live}]}")
	want(t, "profile when asked again", must(r.EnsureProfile(r.ctx, class)), class.Status.InstanceProfile)
	launched := must(r.try(r.spec(class, model.OnDemand, "m5.large"))).Instance
	check(r.Tag(r.ctx, launched.ID, map[string]string{"Name": "node"}))
	described := must(r.Instance(r.ctx, launched.ID))
	want(t, "instance",
		[]string{described.ProviderID(), described.Type, described.Subnet, described.ImageID, described.Tags["Name"], described.Tags["karpenter.sh/nodeclaim"]},
		[]string{launched.ProviderID(), "m5.large", class.Status.Subnets[0].ID, class.Status.AMIs[0].ID, "node", "general-1"})
	want(t, "instances listed", len(must(r.Instances(r.ctx))), 1)

	send(`{"source": "aws.ec2", "detail-type": "EC2 Spot Instance Interruption Warning", "detail": {"instance-id": "` + launched.ID + `"}}`)
	messages := must(r.Receive(r.ctx))
	want(t, "notices", messages[0].Notices, []cloud.Notice{{Kind: cloud.SpotInterrupted, InstanceID: launched.ID}})
	check(r.Acknowledge(r.ctx, messages[0]))

	check(r.Terminate(r.ctx, launched.ID))
	want(t, "instances left", len(must(r.Instances(r.ctx))), 0)
	check(r.Release(r.ctx, class))
}

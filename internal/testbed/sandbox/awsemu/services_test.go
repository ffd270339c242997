package awsemu_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	awsec2 "github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	iamtypes "github.com/aws/aws-sdk-go-v2/service/iam/types"
	"github.com/aws/aws-sdk-go-v2/service/pricing"
	pricingtypes "github.com/aws/aws-sdk-go-v2/service/pricing/types"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/ssm"

	"github.com/dovetail-autoscaler/dovetail/internal/testbed/sandbox/awsemu"
)

func TestParametersLeadToImages(t *testing.T) {
	r := newFixture(t, awsemu.Options{})
	get := func(name string) (*ssm.GetParameterOutput, error) {
		return ssm.NewFromConfig(r.config).GetParameter(r.ctx, &ssm.GetParameterInput{Name: &name})
	}
	const path = "/aws/service/eks/optimized-ami/1.34/amazon-linux-2023/arm64/%s/recommended/image_id"
	id := *must(get(fmt.Sprintf(path, "standard"))).Parameter.Value
	image := must(r.ec2.DescribeImages(r.ctx, &awsec2.DescribeImagesInput{ImageIds: []string{id}})).Images[0]
	r.want("architecture", string(image.Architecture), "arm64")
	r.want("missing variant", code(get(fmt.Sprintf(path, "neuron"))), "ParameterNotFound")
	r.want("private parameter", code(get("/team/image")), "AccessDeniedException")
}

func TestClusterIsDescribed(t *testing.T) {
	r := newFixture(t, awsemu.Options{})
	client := eks.NewFromConfig(r.config)
	c := must(client.DescribeCluster(r.ctx, &eks.DescribeClusterInput{Name: new("demo")})).Cluster
	r.want("cluster", *c.Endpoint+" "+*c.CertificateAuthority.Data+" "+*c.KubernetesNetworkConfig.ServiceIpv4Cidr, "https://api.example Q0E= 10.100.0.0/16")
	r.want("another cluster", code(client.DescribeCluster(r.ctx, &eks.DescribeClusterInput{Name: new("other")})), "AccessDeniedException")
}

func TestPriceListHoldsJSONStrings(t *testing.T) {
	r := newFixture(t, awsemu.Options{})
	input := &pricing.GetProductsInput{ServiceCode: new("AmazonEC2")}
	for field, value := range map[string]string{"instanceType": "m5.large", "operatingSystem": "Linux"} {
		input.Filters = append(input.Filters, pricingtypes.Filter{Type: pricingtypes.FilterTypeTermMatch, Field: &field, Value: &value})
	}
	if list := must(pricing.NewFromConfig(r.config).GetProducts(r.ctx, input)).PriceList; len(list) != 1 || !strings.Contains(list[0], `"USD":"0.0960000000"`) {
		t.Errorf("got %q", list)
	}
}

func TestProfileLifecycle(t *testing.T) {
	r := newFixture(t, awsemu.Options{Policy: awsemu.Policy{NodeRoles: []string{"node"}}})
	client, name := iam.NewFromConfig(r.config), new("profile")
	_, err := client.GetInstanceProfile(r.ctx, &iam.GetInstanceProfileInput{InstanceProfileName: name})
	if _, ok := errors.AsType[*iamtypes.NoSuchEntityException](err); !ok {
		t.Errorf("a missing profile gave %v", err)
	}
	create := &iam.CreateInstanceProfileInput{InstanceProfileName: name}
	r.want("untagged", code(client.CreateInstanceProfile(r.ctx, create)), "AccessDenied")
	for key, value := range map[string]string{
		"kubernetes.io/cluster/demo": "owned", "eks:eks-cluster-name": "demo",
		"topology.kubernetes.io/region": "us-east-1", "karpenter.k8s.aws/ec2nodeclass": "default",
	} {
		create.Tags = append(create.Tags, iamtypes.Tag{Key: &key, Value: &value})
	}
	r.want("tagged", code(client.CreateInstanceProfile(r.ctx, create)), "")
	add := func(role string) string {
		return code(client.AddRoleToInstanceProfile(r.ctx, &iam.AddRoleToInstanceProfileInput{InstanceProfileName: name, RoleName: &role}))
	}
	r.want("another role", add("admin"), "AccessDenied")
	r.want("the node role", add("node"), "")
	r.want("listed role", *must(client.ListInstanceProfiles(r.ctx, &iam.ListInstanceProfilesInput{})).InstanceProfiles[0].Roles[0].RoleName, "node")
	r.want("deletion with a role", code(client.DeleteInstanceProfile(r.ctx, &iam.DeleteInstanceProfileInput{InstanceProfileName: name})), "DeleteConflict")
}

func TestQueueRedeliversUntilDeleted(t *testing.T) {
	r := newFixture(t, awsemu.Options{})
	client := sqs.NewFromConfig(r.config)
	url := must(client.GetQueueUrl(r.ctx, &sqs.GetQueueUrlInput{QueueName: new("demo")})).QueueUrl
	receive := func() *sqs.ReceiveMessageOutput {
		return must(client.ReceiveMessage(r.ctx, &sqs.ReceiveMessageInput{QueueUrl: url}))
	}
	r.account.SendMessage("hello")
	r.want("first delivery", *receive().Messages[0].Body, "hello")
	r.want("while hidden", fmt.Sprint(len(receive().Messages)), "0")
	r.clock.Step(30 * time.Second)
	must(client.DeleteMessage(r.ctx, &sqs.DeleteMessageInput{QueueUrl: url, ReceiptHandle: receive().Messages[0].ReceiptHandle}))
	r.clock.Step(30 * time.Second)
	r.want("after deletion", fmt.Sprint(len(receive().Messages)), "0")
}

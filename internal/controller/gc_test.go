package controller_test

import (
	"strings"
	"testing"

	awsv1 "github.com/dovetail-autoscaler/dovetail/api/aws/v1"
	"github.com/dovetail-autoscaler/dovetail/internal/scenario"
	"github.com/dovetail-autoscaler/dovetail/internal/world/ec2"
)

func TestLeaksAreCollectedButNotAnotherClustersFleet(t *testing.T) {
	r := newRig(t, "empty.yaml")
	r.Account.AddImage(ec2.Image{ID: "ami-stranger", Arch: "amd64"})
	var last ec2.Instance
	for range 4 {
		var err error
		last, err = r.Account.Launch(ec2.LaunchSpec{Type: "m5.large", Subnet: "subnet-1", Data: ec2.LaunchData{ImageID: "ami-stranger"}, Tags: ec2.Tags{
			awsv1.TagNodePool: "default", awsv1.TagNodeClass: "default",
			"eks:eks-cluster-name": scenario.ClusterName, "kubernetes.io/cluster/" + scenario.ClusterName: "owned",
		}})
		must(t, err)
	}
	r.start(r.account(), taps{}, "--disable-leader-election")
	r.await("the collector declines", func() bool { return strings.Contains(r.logged(), "4 instances tagged for this cluster") })
	if n := len(r.Account.Instances()); n != 4 {
		t.Fatalf("%d of 4 instances are left", n)
	}

	must(t, r.Account.Terminate(last.ID))
	r.await("the other three are taken for leaks", func() bool { return len(r.Account.Instances()) == 0 })
}

func TestAnInstanceThatEndsBeforeJoiningCountsAsAFailedLaunch(t *testing.T) {
	r := newRig(t, "two-pods.yaml")
	r.start(r.account(), taps{}, "--disable-leader-election")
	r.await("a claim is given up on", func() bool {
		for _, instance := range r.Account.Instances() {
			must(t, r.Account.Terminate(instance.ID))
		}
		return strings.Contains(r.logged(), "reason=EndedEarly")
	})
	r.await("both pods run", func() bool { return r.running() == 2 })
}

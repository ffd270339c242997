package doctor

import (
	"testing"

	awsv1 "github.com/dovetail-autoscaler/dovetail/api/aws/v1"
	"github.com/dovetail-autoscaler/dovetail/internal/frontend/capture/live"
)

func TestAClassIsHeldAgainstTheGateAndTheInstalledKarpenter(t *testing.T) {
	class := &awsv1.EC2NodeClass{Spec: awsv1.EC2NodeClassSpec{
		AMIFamily: awsv1.FamilyBottlerocket, Kubelet: &awsv1.KubeletConfiguration{MaxPodsExpression: "vcpus", PodsPerCore: new(int32(4))},
	}}
	wantFindings(t, "the gate is on", kubeletSettings(class, true))
	wantFindings(t, "the gate is off", kubeletSettings(class, false), "failed: NodeClassCEL=true")
	for image, want := range map[string][]string{
		"karpenter/controller:1.14.1": {`warning: does not honour "spec.kubelet.maxPods"`},
		"karpenter/controller:1.15.3": {"warning: podsPerCore, which Bottlerocket ignores"},
		"karpenter/controller:latest": nil,
		"example.com/dovetail:0.1.0":  nil,
	} {
		wantFindings(t, image, wayBack(class, []live.Installation{{Image: image}}), want...)
	}
}

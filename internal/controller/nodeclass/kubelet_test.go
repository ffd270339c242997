package nodeclass_test

import (
	"testing"

	"sigs.k8s.io/yaml"

	awsv1 "github.com/dovetail-autoscaler/dovetail/api/aws/v1"
)

func TestKubeletSettingsDecideWhetherAClassIsReady(t *testing.T) {
	for _, c := range []struct {
		spec   string
		gate   bool
		reason string
	}{
		{"{amiFamily: AL2023, kubelet: {maxPod: 5}}", true, "InvalidKubeletConfiguration"},
		{"{amiFamily: AL2, kubelet: {failSwapOn: false}}", true, "UnsupportedKubeletConfiguration"},
		{"{amiFamily: AL2023, kubelet: {maxPods: vcpus}}", false, "KubeletExpressionsDisabled"},
		{"{amiFamily: AL2023, kubelet: {maxPods: cores}}", true, "KubeletExpressionInvalid"},
		{"{amiFamily: AL2023, kubelet: {maxPods: 100 - vcpus}}", true, "KubeletExpressionEvaluationFailed"},
		{"{amiFamily: AL2023, kubelet: {maxPods: vcpus, failSwapOn: false}}", true, awsv1.ConditionValidationSucceeded},
	} {
		r := newRig(t, &account{})
		r.NodeClassCEL = c.gate
		r.edit(func(object class) { r.must(yaml.Unmarshal([]byte(c.spec), &object.Spec)) })
		r.wantReady(c.spec, 0, c.reason == awsv1.ConditionValidationSucceeded)
		if got := r.class().Condition(awsv1.ConditionValidationSucceeded); got.Reason != c.reason {
			t.Errorf("%s: got %s (%s), want %s", c.spec, got.Reason, got.Message, c.reason)
		}
		r.edit(func(object class) { object.Spec.Kubelet = nil })
		r.wantReady(c.spec+", mended", 0, true)
	}
}

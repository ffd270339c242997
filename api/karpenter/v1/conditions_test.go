package v1_test

import (
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	karpv1 "github.com/dovetail-autoscaler/dovetail/api/karpenter/v1"
)

var now = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

func TestReadySumsUpItsParts(t *testing.T) {
	var claim karpv1.NodeClaim
	for _, step := range []struct {
		kind          string
		status, ready metav1.ConditionStatus
		changed       bool
	}{
		{karpv1.ConditionLaunched, metav1.ConditionTrue, metav1.ConditionUnknown, true},
		{karpv1.ConditionRegistered, metav1.ConditionFalse, metav1.ConditionFalse, true},
		{karpv1.ConditionRegistered, metav1.ConditionTrue, metav1.ConditionUnknown, true},
		{karpv1.ConditionInitialized, metav1.ConditionTrue, metav1.ConditionTrue, true},
		{karpv1.ConditionInitialized, metav1.ConditionTrue, metav1.ConditionTrue, false},
		{karpv1.ConditionDrifted, metav1.ConditionFalse, metav1.ConditionTrue, true},
	} {
		changed := claim.SetCondition(step.kind, step.status, "", "", now)
		if ready := claim.Condition(karpv1.ConditionReady).Status; ready != step.ready || changed != step.changed {
			t.Errorf("after %s=%s: Ready=%s, changed=%t; want %s, %t", step.kind, step.status, ready, changed, step.ready, step.changed)
		}
	}
}

func TestEditedPoolIsNotReadyUntilCheckedAgain(t *testing.T) {
	var pool karpv1.NodePool
	for generation := range int64(2) {
		pool.Generation = generation + 1
		for _, kind := range []string{karpv1.ConditionValidationSucceeded, karpv1.ConditionNodeClassReady} {
			if pool.IsReady() {
				t.Errorf("generation %d is ready before %s is set", pool.Generation, kind)
			}
			pool.SetCondition(kind, metav1.ConditionTrue, "", "", now)
		}
		if !pool.IsReady() {
			t.Errorf("generation %d is not ready: %v", pool.Generation, pool.Status.Conditions)
		}
	}
}

func TestLongMessageIsCutToWhatTheAPIServerStores(t *testing.T) {
	var pool karpv1.NodePool
	pool.SetCondition(karpv1.ConditionNodeClassReady, metav1.ConditionFalse, "Broken", strings.Repeat("€", 20000), now)
	if got := pool.Condition(karpv1.ConditionNodeClassReady).Message; len(got) != 32766 || !utf8.ValidString(got) {
		t.Errorf("the message has %d bytes, valid UTF-8: %t", len(got), utf8.ValidString(got))
	}
}

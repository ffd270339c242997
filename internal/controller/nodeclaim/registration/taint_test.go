package registration_test

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	karpv1 "github.com/dovetail-autoscaler/dovetail/api/karpenter/v1"
	"github.com/dovetail-autoscaler/dovetail/internal/cluster/snapshot"
	"github.com/dovetail-autoscaler/dovetail/internal/controller/nodeclaim/registration"
)

var now = time.Date(2026, 3, 1, 12, 0, 0, 999e6, time.UTC)

func joined(ready corev1.ConditionStatus) *corev1.Node {
	return &corev1.Node{
		Spec:   corev1.NodeSpec{Taints: []corev1.Taint{karpv1.UnregisteredTaint}},
		Status: corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: ready}}},
	}
}

func TestPodsStayOffAReadyNodeForASecondAfterNoExecuteHasGone(t *testing.T) {
	node, claim := joined(corev1.ConditionTrue), &karpv1.NodeClaim{}
	step := func(at time.Time) time.Time {
		registration.Register(node, claim, at)
		return registration.RemoveStandIn(node, at)
	}
	due := step(now)
	if taints := node.Spec.Taints; len(taints) != 1 || taints[0].Effect != corev1.TaintEffectNoSchedule || due.Sub(now) < time.Second {
		t.Fatalf("the node has %v for %s", taints, due.Sub(now))
	}
	if missing := registration.Unfinished(node, claim, snapshot.PublishedDevices{}); !registration.IsRegistered(node) || missing.Reason == "" {
		t.Errorf("the node should be registered and not initialised: labels %v, missing %v", node.Labels, missing)
	}
	if again := step(now.Add(time.Second)); !again.Equal(due) {
		t.Errorf("a later step waits until %s, not %s", again, due)
	}
	if wait := step(due); !wait.IsZero() || len(node.Spec.Taints) > 0 {
		t.Errorf("at %s the node still has %v", due, node.Spec.Taints)
	}
}

func TestANodeThatIsNotReadyLosesTheTaintAtOnce(t *testing.T) {
	node := joined(corev1.ConditionFalse)
	if registration.Register(node, &karpv1.NodeClaim{}, now); len(node.Spec.Taints) > 0 {
		t.Errorf("it has %v", node.Spec.Taints)
	}
}

package registration_test

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"

	karpv1 "github.com/dovetail-autoscaler/dovetail/api/karpenter/v1"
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
	node := joined(corev1.ConditionTrue)
	notBefore := registration.Prepare(node, now)
	if taints := node.Spec.Taints; len(taints) != 1 || taints[0].Effect != corev1.TaintEffectNoSchedule || notBefore.Sub(now) < time.Second {
		t.Fatalf("the node has %v for %s", taints, notBefore.Sub(now))
	}
	if again := registration.Prepare(node, now.Add(time.Second)); !again.Equal(notBefore) {
		t.Errorf("a later look waits until %s, not %s", again, notBefore)
	}
	if wait := registration.Prepare(node, notBefore); !wait.IsZero() {
		t.Errorf("at %s it still waits until %s", notBefore, wait)
	}
	if registration.Register(node, &karpv1.NodeClaim{}, notBefore); len(node.Spec.Taints) > 0 {
		t.Errorf("the registered node has %v", node.Spec.Taints)
	}
}

func TestANodeThatIsNotReadyIsRegisteredAtOnce(t *testing.T) {
	if notBefore := registration.Prepare(joined(corev1.ConditionFalse), now); !notBefore.IsZero() {
		t.Errorf("it waits until %s", notBefore)
	}
}

func TestKarpenterGetsTheTaintThatItKnows(t *testing.T) {
	node := joined(corev1.ConditionTrue)
	registration.Prepare(node, now)
	registration.UndoPrepare(node)
	if diff := cmp.Diff(joined(corev1.ConditionTrue), node); diff != "" {
		t.Error(diff)
	}
}

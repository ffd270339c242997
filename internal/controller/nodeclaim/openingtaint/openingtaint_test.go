package openingtaint_test

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/dovetail-autoscaler/dovetail/internal/controller/nodeclaim/openingtaint"
)

func TestOpeningLiftsOnlyTheGatesOwnCordon(t *testing.T) {
	for _, byUser := range []bool{false, true} {
		node, now := &corev1.Node{Spec: corev1.NodeSpec{Unschedulable: byUser}}, time.Unix(1e9, 0)
		openingtaint.Add(node, now)
		openingtaint.Cordon(node)
		if !node.Spec.Unschedulable || openingtaint.IsSet(node) == byUser || !byUser && !openingtaint.Expiry(node).Equal(now.Add(openingtaint.MaxAge)) {
			t.Errorf("cordoned by a user: %v; after Cordon: %+v", byUser, node)
		}
		openingtaint.Open(node)
		openingtaint.Cordon(node) // as from a plan that is out of date
		if node.Spec.Unschedulable != byUser || len(node.Spec.Taints)+len(node.Annotations) > 0 {
			t.Errorf("cordoned by a user: %v; after Open: %+v", byUser, node)
		}
	}
}

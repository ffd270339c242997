package node_test

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/dovetail-autoscaler/dovetail/internal/testbed/scenario"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/node"
)

func TestASlowPodDoesNotLookAsIfItLackedAnAddress(t *testing.T) {
	r := newRig(t, setup{slow: &node.SlowStarts{}, cniEnv: "WARM_IP_TARGET=1"})
	r.runUntil(60)
	end := r.slow.Add(&scenario.SlowPods{Never: true})
	// They are more than the node has spare addresses for.
	for i := range 25 {
		r.bind(fmt.Sprint("web", i), always, "")
	}
	r.runUntil(600)
	waited := 0
	for _, pod := range r.pods {
		if pod.Status.StartTime != nil {
			waited++
		}
		if pod.Status.Phase != corev1.PodPending || pod.Status.StartTime != nil && pod.Status.PodIP == "" {
			t.Errorf("pod %s has the status %+v", pod.Name, pod.Status)
		}
	}
	end()
	if r.runUntil(601); waited == 0 || r.pods[24].Status.Phase != corev1.PodRunning {
		t.Errorf("%d pods waited for an address, and the last is %s after the fault", waited, r.pods[24].Status.Phase)
	}
}

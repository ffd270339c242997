package kubelet_test

import (
	"fmt"
	"net/netip"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/kubelet"
)

func TestPodStatusOfEachPhase(t *testing.T) {
	started := time.Unix(1e9, 0)
	for _, c := range []struct {
		phase     corev1.PodPhase
		startedAt time.Time
		want      string
	}{
		{corev1.PodPending, time.Time{}, "Pending, Ready=False ContainersNotReady, waiting: ContainerCreating"},
		{corev1.PodRunning, started, "Running, Ready=True , running"},
		{corev1.PodSucceeded, started, "Succeeded, Ready=False PodCompleted, Completed with 0"},
		{corev1.PodFailed, started, "Failed, Ready=False PodFailed, Error with 143"},
		{corev1.PodFailed, time.Time{}, "Failed, Ready=False PodFailed, ContainerStatusUnknown with 137"},
	} {
		pod := &corev1.Pod{Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "main"}}}, Status: corev1.PodStatus{Phase: corev1.PodPending}}
		host := netip.MustParseAddr("10.0.0.4")
		kubelet.PodStatus{Phase: corev1.PodPending, HostIP: host}.Apply(pod, started)
		kubelet.PodStatus{Phase: c.phase, HostIP: host, StartedAt: c.startedAt}.Apply(pod, started.Add(time.Minute))

		status, container := pod.Status, "running"
		if state := status.ContainerStatuses[0].State; state.Waiting != nil {
			container = "waiting: " + state.Waiting.Reason
		} else if state.Terminated != nil {
			container = fmt.Sprint(state.Terminated.Reason, " with ", state.Terminated.ExitCode)
		}
		ready := status.Conditions[len(status.Conditions)-1]
		if got := fmt.Sprintf("%s, %s=%s %s, %s", status.Phase, ready.Type, ready.Status, ready.Reason, container); got != c.want {
			t.Errorf("got %q, want %q", got, c.want)
		}
		if !status.StartTime.Time.Equal(started) || ready.LastTransitionTime.After(started) != (c.phase == corev1.PodRunning) {
			t.Errorf("%s: the pod started at %v and its readiness changed at %v", c.phase, status.StartTime, ready.LastTransitionTime)
		}
	}
}

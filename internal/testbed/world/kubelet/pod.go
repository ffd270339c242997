package kubelet

import (
	"cmp"
	"net/netip"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The exit codes of a container that SIGTERM ended, and of one that the kubelet
// gave up on before it started.
const (
	exitTerminated = 143
	exitUnknown    = 137
)

// A PodStatus is what a kubelet knows of one of its pods.
type PodStatus struct {
	// Phase is Pending until the containers start.
	Phase corev1.PodPhase
	// PodIP is the zero address for a pod that has none.
	HostIP, PodIP netip.Addr
	// StartedAt is when the containers started, or zero if they have not.
	StartedAt time.Time
}

// Apply writes the status into a pod, with the conditions and container
// statuses that a real kubelet reports.
func (s PodStatus) Apply(pod *corev1.Pod, now time.Time) {
	status, stamp := &pod.Status, metav1.NewTime(now)
	// A pod whose node was replaced by one of the same name does not go back to Pending.
	if s.Phase != corev1.PodPending {
		status.Phase = s.Phase
	}
	status.StartTime = cmp.Or(status.StartTime, &stamp)
	// The API server fills in the lists from the single addresses.
	status.HostIP, status.HostIPs = s.HostIP.String(), nil
	if s.PodIP.IsValid() {
		status.PodIP, status.PodIPs = s.PodIP.String(), nil
	}
	running := s.Phase == corev1.PodRunning
	status.ContainerStatuses = nil
	for _, c := range pod.Spec.Containers {
		status.ContainerStatuses = append(status.ContainerStatuses,
			corev1.ContainerStatus{Name: c.Name, Image: c.Image, Ready: running, Started: &running, State: s.containerState(stamp)})
	}
	ready, hasSandbox := corev1.ConditionFalse, corev1.ConditionFalse
	if running {
		ready = corev1.ConditionTrue
	}
	if running || s.Phase == corev1.PodPending && s.PodIP.IsValid() {
		hasSandbox = corev1.ConditionTrue
	}
	for _, c := range []corev1.PodCondition{
		{Type: corev1.PodInitialized, Status: corev1.ConditionTrue},
		{Type: corev1.PodReadyToStartContainers, Status: hasSandbox},
		{Type: corev1.ContainersReady, Status: ready, Reason: notReadyReasons[s.Phase]},
		{Type: corev1.PodReady, Status: ready, Reason: notReadyReasons[s.Phase]},
	} {
		c.LastTransitionTime = stamp
		setPodCondition(status, c)
	}
}

var notReadyReasons = map[corev1.PodPhase]string{
	corev1.PodPending: "ContainersNotReady", corev1.PodSucceeded: "PodCompleted", corev1.PodFailed: "PodFailed",
}

func (s PodStatus) containerState(now metav1.Time) corev1.ContainerState {
	startedAt := metav1.NewTime(s.StartedAt)
	ended := &corev1.ContainerStateTerminated{Reason: "Completed", StartedAt: startedAt, FinishedAt: now}
	switch {
	case s.Phase == corev1.PodPending:
		return corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "ContainerCreating"}}
	case s.Phase == corev1.PodRunning:
		return corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: startedAt}}
	case s.Phase == corev1.PodFailed && s.StartedAt.IsZero():
		ended = &corev1.ContainerStateTerminated{Reason: "ContainerStatusUnknown", ExitCode: exitUnknown}
	case s.Phase == corev1.PodFailed:
		ended.Reason, ended.ExitCode = "Error", exitTerminated
	}
	return corev1.ContainerState{Terminated: ended}
}

// setPodCondition keeps the transition time of a condition whose status stays the same.
func setPodCondition(status *corev1.PodStatus, c corev1.PodCondition) {
	i := slices.IndexFunc(status.Conditions, func(have corev1.PodCondition) bool { return have.Type == c.Type })
	if i < 0 {
		status.Conditions = append(status.Conditions, c)
		return
	}
	if old := status.Conditions[i]; old.Status == c.Status {
		c.LastTransitionTime = old.LastTransitionTime
	}
	status.Conditions[i] = c
}

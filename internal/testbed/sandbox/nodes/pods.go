package nodes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/dovetail-autoscaler/dovetail/internal/testbed/sandbox/cluster"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/ipamd"
)

// complaintInterval is how often a pod with no address repeats its event.
const complaintInterval = 15 * time.Second

// podState is what a machine remembers of one of its pods.
type podState struct {
	arrivedAt, startedAt, deletedAt time.Time
	address                         netip.Addr
	// written is the version of the pod that the last write was based on.
	written string
	// complaint is its FailedCreatePodSandBox event.
	complaint *corev1.Event
}

// syncPods takes each pod one step towards running or gone.
func (m *machine) syncPods(ctx context.Context) error {
	pods := m.Cluster.PodsOn(m.spec.Name)
	slices.SortFunc(pods, func(a, b *corev1.Pod) int {
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name), cmp.Compare(a.UID, b.UID))
	})
	var errs []error
	present := make(map[types.UID]bool, len(pods))
	for _, pod := range pods {
		present[pod.UID] = true
		if m.pods[pod.UID] == nil {
			m.pods[pod.UID] = &podState{arrivedAt: time.Now()}
		}
		errs = append(errs, m.syncPod(ctx, pod, m.pods[pod.UID]))
	}
	for uid := range m.pods {
		if !present[uid] {
			m.release(uid)
			delete(m.pods, uid)
		}
	}
	return errors.Join(errs...)
}

func (m *machine) syncPod(ctx context.Context, pod *corev1.Pod, state *podState) error {
	switch {
	case pod.DeletionTimestamp != nil:
		return m.finish(ctx, pod, state)
	case cluster.PodEnded(pod):
		m.release(pod.UID)
		return nil
	case cluster.PodReady(pod) || m.pool == nil && !pod.Spec.HostNetwork:
		return nil
	}
	if !state.address.IsValid() {
		address, err := m.addressFor(pod)
		if err != nil {
			return m.complain(ctx, pod, state)
		}
		state.address, state.startedAt = address, time.Now()
		m.setStuck(pod.UID, false)
	}
	if time.Since(state.startedAt) < m.Behaviour.PodStartTime.Std() {
		return nil
	}
	return m.writeStatus(ctx, pod, state)
}

func (m *machine) release(pod types.UID) {
	m.setStuck(pod, false)
	if m.pool != nil {
		m.pool.Release(string(pod))
	}
}

// finish completes a pod's deletion once it has had time to exit.
func (m *machine) finish(ctx context.Context, pod *corev1.Pod, state *podState) error {
	if state.deletedAt.IsZero() {
		state.deletedAt = time.Now()
	}
	exited := !state.address.IsValid() || time.Since(state.deletedAt) >= m.Behaviour.PodStopTime.Std() || time.Now().After(pod.DeletionTimestamp.Time)
	if !exited || state.written == pod.ResourceVersion {
		return nil
	}
	m.release(pod.UID)
	opts := metav1.DeleteOptions{GracePeriodSeconds: new(int64(0)), Preconditions: metav1.NewUIDPreconditions(string(pod.UID))}
	return state.wrote(pod, m.Cluster.Client.CoreV1().Pods(pod.Namespace).Delete(ctx, pod.Name, opts))
}

func (s *podState) wrote(base *corev1.Pod, err error) error {
	if err = unlessGone(err); err == nil {
		s.written = base.ResourceVersion
	}
	return err
}

// complain shows that a pod has no address. It keeps quiet for the two steps
// that a CNI with room needs to react, which spares a burst of pods two writes each.
func (m *machine) complain(ctx context.Context, pod *corev1.Pod, state *podState) error {
	patience := 2 * max(m.timing.Step, tick)
	waited := time.Since(state.arrivedAt)
	if waited < patience {
		return nil
	}
	// By then any address that was resting has come free. Time in which a
	// busy sandbox gave the CNI no turn does not count.
	idle := min(m.steppedAt.Sub(state.arrivedAt), m.steppedAt.Sub(m.grownAt), m.steppedAt.Sub(m.networkedAt))
	m.setStuck(pod.UID, idle > patience+m.timing.Cooldown)
	if pod.Status.StartTime == nil {
		if err := m.writeStatus(ctx, pod, state); err != nil {
			return err
		}
	}
	events := m.Cluster.Client.CoreV1().Events(pod.Namespace)
	event, err := state.complaint, error(nil)
	switch {
	case event == nil:
		event, err = events.Create(ctx, m.noAddressEvent(pod), metav1.CreateOptions{})
	case time.Since(event.LastTimestamp.Time) >= complaintInterval:
		event.Count, event.LastTimestamp = event.Count+1, metav1.Now()
		event, err = events.Update(ctx, event, metav1.UpdateOptions{})
	}
	if state.complaint = event; err != nil {
		state.complaint = nil
	}
	return err
}

// noAddressEvent has the wording of containerd and the VPC CNI.
func (m *machine) noAddressEvent(pod *corev1.Pod) *corev1.Event {
	now := metav1.Now()
	return &corev1.Event{
		ObjectMeta:     metav1.ObjectMeta{GenerateName: pod.Name + "."},
		InvolvedObject: corev1.ObjectReference{APIVersion: "v1", Kind: "Pod", Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID},
		Type:           corev1.EventTypeWarning,
		Reason:         "FailedCreatePodSandBox",
		Message: fmt.Sprintf(`Failed to create pod sandbox: rpc error: code = Unknown desc = failed to setup network for sandbox %q: `+
			`plugin type="aws-cni" name="aws-cni" failed (add): add cmd: %v`, pod.UID, ipamd.ErrNoAddress),
		Source: corev1.EventSource{Component: "kubelet", Host: m.spec.Name},
		Count:  1, FirstTimestamp: now, LastTimestamp: now,
	}
}

// writeStatus reports a pod as running if it has an address, and else as being created.
func (m *machine) writeStatus(ctx context.Context, pod *corev1.Pod, state *podState) error {
	if state.written == pod.ResourceVersion {
		return nil
	}
	pod = pod.DeepCopy()
	status, now := &pod.Status, metav1.Now()
	status.StartTime = cmp.Or(status.StartTime, &now)
	status.HostIP, status.HostIPs = m.instance.Address.String(), nil

	running, verdict := state.address.IsValid(), corev1.ConditionFalse
	container := corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "ContainerCreating"}}
	if running {
		verdict, container = corev1.ConditionTrue, corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: now}}
		status.Phase, status.PodIP, status.PodIPs = corev1.PodRunning, state.address.String(), nil
	}
	status.ContainerStatuses = nil
	for _, c := range pod.Spec.Containers {
		status.ContainerStatuses = append(status.ContainerStatuses,
			corev1.ContainerStatus{Name: c.Name, Image: c.Image, Ready: running, Started: &running, State: container})
	}
	setCondition(status, corev1.PodInitialized, corev1.ConditionTrue)
	for _, kind := range []corev1.PodConditionType{corev1.PodReadyToStartContainers, corev1.ContainersReady, corev1.PodReady} {
		setCondition(status, kind, verdict)
	}
	_, err := m.Cluster.Client.CoreV1().Pods(pod.Namespace).UpdateStatus(ctx, pod, metav1.UpdateOptions{})
	return state.wrote(pod, err)
}

func setCondition(status *corev1.PodStatus, kind corev1.PodConditionType, value corev1.ConditionStatus) {
	condition := corev1.PodCondition{Type: kind, Status: value, LastTransitionTime: metav1.Now()}
	i := slices.IndexFunc(status.Conditions, func(c corev1.PodCondition) bool { return c.Type == kind })
	if i < 0 {
		status.Conditions = append(status.Conditions, condition)
	} else if status.Conditions[i].Status != value {
		status.Conditions[i] = condition
	}
}

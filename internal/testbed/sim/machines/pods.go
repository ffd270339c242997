package machines

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/ipamd"
)

// podState is what a machine remembers of a pod while it starts or ends.
type podState struct {
	*corev1.Pod
	arrivedAt, addressedAt, deletedAt time.Time
}

func (m *machine) notePod(pod *corev1.Pod, gone bool) {
	known := slices.ContainsFunc(m.busy, func(s *podState) bool { return s.Pod == pod })
	switch {
	case gone && m.pool != nil:
		m.pool.Release(string(pod.UID))
	case gone, !known && pod.DeletionTimestamp == nil && m.Cluster.IsReady(pod):
		return
	case !known:
		m.busy = append(m.busy, &podState{Pod: pod, arrivedAt: m.Clock.Now()})
	}
	m.alarm.In(0)
}

// syncPods takes each busy pod one step towards running or gone.
func (m *machine) syncPods() {
	for _, pod := range m.busy {
		switch {
		case !m.Cluster.Holds(pod.Pod):
		case pod.DeletionTimestamp != nil:
			m.finish(pod)
		case m.pool != nil || pod.Spec.HostNetwork:
			m.start(pod)
		}
	}
	m.busy = slices.DeleteFunc(m.busy, func(pod *podState) bool {
		return !m.Cluster.Holds(pod.Pod) || pod.DeletionTimestamp == nil && m.Cluster.IsReady(pod.Pod)
	})
}

// reached reports whether a time has come, and if not has the machine woken then.
func (m *machine) reached(t time.Time) bool {
	if t.After(m.Clock.Now()) {
		m.alarm.By(t)
		return false
	}
	return true
}

func (m *machine) start(pod *podState) {
	if pod.addressedAt.IsZero() {
		if !pod.Spec.HostNetwork {
			if _, err := m.pool.AddressFor(pod.Pod); err != nil {
				m.complain(pod)
				return
			}
		}
		pod.addressedAt = m.Clock.Now()
		m.Cluster.SetStuck(pod.Pod, false)
	}
	if m.reached(pod.addressedAt.Add(m.Behaviour.PodStartTime.Std())) {
		pod.Status.PodIP = m.instance.Address.String() // Nothing reads more than that there is one.
		m.Cluster.Report(pod.Pod, true)
	}
}

// complain shows that a pod has no address, after the two steps that a CNI with
// room needs to react. It is stuck once any resting address has come free too.
func (m *machine) complain(pod *podState) {
	m.alarm.In(m.timing.Step)
	patience, waited := 2*m.timing.Step, m.Clock.Since(pod.arrivedAt)
	if waited < patience {
		return
	}
	m.Cluster.SetStuck(pod.Pod, min(waited, m.Clock.Since(m.grownAt), m.Clock.Since(m.networkedAt)) > patience+m.timing.Cooldown)
	if pod.Status.StartTime == nil {
		m.Cluster.Report(pod.Pod, false)
		m.Cluster.Record(pod.Pod, "Pod", "FailedCreatePodSandBox", "Failed to create pod sandbox: "+ipamd.ErrNoAddress.Error())
	}
}

// finish completes a pod's deletion once it has had time to exit.
func (m *machine) finish(pod *podState) {
	if pod.deletedAt.IsZero() {
		pod.deletedAt = m.Clock.Now()
	}
	if pod.Status.Phase != corev1.PodRunning || m.reached(pod.deletedAt.Add(m.Behaviour.PodStopTime.Std())) || m.reached(pod.DeletionTimestamp.Time) {
		m.Cluster.Remove(pod.Pod)
	}
}

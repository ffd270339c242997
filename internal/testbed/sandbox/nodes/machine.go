package nodes

import (
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/dovetail-autoscaler/dovetail/internal/testbed/scenario"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/ec2"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/ipamd"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/kubelet"
)

// retryDelay is a machine's pause after something failed.
const retryDelay = time.Second

// A machine is one instance. Only its own goroutine touches it.
type machine struct {
	*Fleet
	instance ec2.Instance
	never    map[scenario.Milestone]bool
	spec     kubelet.Node

	// uid is that of its Node, once registered.
	uid types.UID
	// written is the version of the Node that the last write was based on. While
	// the cache shows that version, it is out of date.
	written string
	// furnished reports that the CSINode and the static pods exist.
	furnished bool
	renewedAt time.Time

	pool        *ipamd.Pool
	networkedAt time.Time
	// steppedAt is when the CNI last had its turn, and grownAt when it last used it.
	steppedAt, grownAt time.Time
	pods               map[types.UID]*podState
}

// run lives the machine's life, from boot until its Node is deleted.
func (m *machine) run(ctx context.Context) {
	if m.never[scenario.Join] {
		return
	}
	var err error
	if m.spec, err = kubelet.Boot(m.instance, m.Identity); err != nil {
		m.Refused(m.instance.ID, err)
		return
	}
	for delay := time.Until(m.instance.LaunchTime.Add(m.Behaviour.BootTime.Std())); ; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(delay):
		}
		gone, err := m.sync(ctx)
		switch {
		case err != nil && ctx.Err() == nil:
			m.Log.Warn("trying again", "instance", m.instance.ID, "error", err)
			delay = retryDelay
		case gone:
			return
		default:
			delay = tick
		}
	}
}

func (m *machine) sync(ctx context.Context) (gone bool, err error) {
	if m.instance, err = m.Account.Instance(m.instance.ID); err != nil {
		return false, err
	}
	if m.instance.State == ec2.Terminated {
		return true, m.deleteNode(ctx)
	}
	reachable := m.instance.Alive() && !m.zoneFailed(m.instance.Zone)
	if m.uid == "" && reachable {
		return false, m.register(ctx)
	}
	// As with a real kubelet, a Node that was deleted is not registered again.
	node := m.Cluster.Node(m.spec.Name)
	if node == nil || node.UID != m.uid {
		return false, nil
	}
	if !reachable {
		return false, m.setStatus(ctx, node, corev1.ConditionUnknown)
	}
	return false, m.serve(ctx, node)
}

// serve does a working machine's duties. None keeps the others from being done.
func (m *machine) serve(ctx context.Context, node *corev1.Node) error {
	if err := m.furnish(ctx, node); err != nil {
		return err
	}
	errs := []error{m.renewLease(ctx), m.tendNetwork(ctx, node)}
	ready := corev1.ConditionTrue
	if m.pool == nil {
		ready = corev1.ConditionFalse
	}
	errs = append(errs, m.setStatus(ctx, node, ready), m.liftStartupTaints(ctx, node), m.syncPods(ctx))
	return errors.Join(errs...)
}

// deleteNode does what the cloud controller manager does once an instance is gone.
func (m *machine) deleteNode(ctx context.Context) error {
	if m.uid == "" {
		return nil
	}
	for uid := range m.pods {
		m.setStuck(uid, false)
	}
	if node := m.Cluster.Node(m.spec.Name); node != nil && node.UID == m.uid {
		if err := m.setStatus(ctx, node, corev1.ConditionUnknown); err != nil {
			return err
		}
	}
	return unlessGone(m.Cluster.Client.CoreV1().Nodes().Delete(ctx, m.spec.Name, *metav1.NewPreconditionDeleteOptions(string(m.uid))))
}

// unlessGone drops the error of a write whose object is gone or was replaced.
func unlessGone(err error) error {
	if apierrors.IsNotFound(err) || apierrors.IsConflict(err) {
		return nil
	}
	return err
}

func unlessExists(err error) error {
	if apierrors.IsAlreadyExists(err) {
		return nil
	}
	return err
}

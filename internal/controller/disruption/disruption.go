// Package disruption removes the nodes that the planner no longer wants.
//
// A plan may be stale on arrival, so a removal is only begun by tainting the
// node. Its pods are then read again from the API server, and the claim is
// deleted only if none has arrived. Removals finish within one pass: a taint on
// a node that is not being deleted is a stray from a crash, and is cleared.
package disruption

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	karpv1 "github.com/dovetail-autoscaler/dovetail/api/karpenter/v1"
	"github.com/dovetail-autoscaler/dovetail/internal/controller/events"
	"github.com/dovetail-autoscaler/dovetail/internal/controller/metrics"
	"github.com/dovetail-autoscaler/dovetail/internal/controller/state"
	"github.com/dovetail-autoscaler/dovetail/internal/model"
	"github.com/dovetail-autoscaler/dovetail/internal/planner/drain"
)

const (
	interval = 5 * time.Second
	// settle lets bindings that were under way when the taint landed arrive.
	settle      = time.Second
	passTimeout = 3 * time.Minute
	nodesAtOnce = 50

	// The metrics' words for the removal of an empty node.
	decision, reason, method = "delete", "empty", "empty"
)

// A Disrupter runs the disruption loop.
type Disrupter struct {
	Cluster *state.Cluster
	Decide  func(*model.Snapshot, model.Scope) model.Plan
	Events  *events.Recorder
	Metrics *metrics.Metrics
	Clock   clock.Clock
	Log     *slog.Logger
}

// Start runs a pass whenever something has changed, until ctx ends.
func (d *Disrupter) Start(ctx context.Context) error {
	if !d.Cluster.Wait(ctx) {
		return nil
	}
	var generation uint64
	for wake := d.Clock.Now(); ; {
		if d.Cluster.Generation() != generation || state.Reached(wake, d.Clock.Now()) {
			var err error
			if generation, wake, err = d.pass(ctx); err != nil && ctx.Err() == nil {
				d.Log.Error("removing nodes", "error", err)
				wake = d.Clock.Now()
			}
		}
		if !d.sleep(ctx, interval) {
			return nil
		}
	}
}

func (d *Disrupter) pass(ctx context.Context) (generation uint64, wake time.Time, err error) {
	ctx, cancel := context.WithTimeout(ctx, passTimeout)
	defer cancel()
	var calls errgroup.Group
	calls.SetLimit(nodesAtOnce)
	before, _ := d.Cluster.Snapshot()
	for _, n := range before.Nodes {
		if n.Claim != "" && n.Deleted.IsZero() && n.HasTaint(model.TaintDisrupted) {
			calls.Go(func() error { return d.with(ctx, n, d.undo) })
		}
	}
	// A stray that cannot be cleared is reported with the removals' errors.
	_ = calls.Wait()

	snapshot, generation := d.Cluster.Snapshot()
	plan := d.Decide(snapshot, model.Disrupt)
	d.Metrics.Evaluation.WithLabelValues(reason, method).Observe(d.Clock.Since(snapshot.Now).Seconds())
	for e := range events.Notices(ctx, d.Cluster.Cached, plan.Notices) {
		d.Events.Send(e)
	}
	for _, removal := range plan.Removals {
		calls.Go(func() error {
			return d.with(ctx, removal.Node, func(ctx context.Context, claim *karpv1.NodeClaim, node *corev1.Node) error {
				return d.remove(ctx, removal, claim, node)
			})
		})
	}
	return generation, plan.Wake, calls.Wait()
}

// with calls act with the objects of a node, if both still exist.
func (d *Disrupter) with(ctx context.Context, n *model.Node, act func(context.Context, *karpv1.NodeClaim, *corev1.Node) error) error {
	claim := &karpv1.NodeClaim{}
	if err := d.Cluster.Live.Get(ctx, client.ObjectKey{Name: n.Claim}, claim); err != nil || state.IsDeleting(claim) {
		return client.IgnoreNotFound(err)
	}
	node, err := d.Cluster.NodeOf(ctx, claim)
	if err != nil || node == nil {
		return err
	}
	return client.IgnoreNotFound(act(ctx, claim, node))
}

func (d *Disrupter) remove(ctx context.Context, removal model.Removal, claim *karpv1.NodeClaim, node *corev1.Node) error {
	d.Metrics.Decisions.WithLabelValues(decision, reason, method).Inc()
	if err := d.Cluster.Edit(ctx, node, func() { node.Spec.Taints = append(untainted(node), drain.Taint) }); err != nil {
		return err
	}
	d.sleep(ctx, settle)
	obstacle, err := d.recheck(ctx, removal.Node, node)
	if err != nil {
		return err
	}
	if obstacle != "" {
		d.Metrics.DisruptionFailures.WithLabelValues(decision, reason, method).Inc()
		d.Events.Send(events.Normal(node, "DisruptionBlocked", "Removal called off: "+obstacle))
		d.Log.Info("called off a removal", "nodeclaim", claim.Name, "node", node.Name, "why", obstacle)
		return d.undo(ctx, claim, node)
	}
	message := removal.Cause.Message()
	err = d.Cluster.EditStatus(ctx, claim, func() {
		claim.SetCondition(karpv1.ConditionDisruptionReason, metav1.ConditionTrue, string(karpv1.DisruptionReasonEmpty), message, d.Clock.Now())
	})
	if err != nil {
		return err
	}
	if err := d.Cluster.Delete(ctx, claim); err != nil {
		return err
	}
	d.Metrics.ClaimDisrupted(claim.Labels, reason)
	d.Events.Send(events.Normal(claim, "DisruptionTerminating", message))
	d.Events.Send(events.Normal(node, "DisruptionTerminating", message))
	d.Log.Info("removing node", "nodeclaim", claim.Name, "node", node.Name, "reason", removal.Cause.Reason, "why", message)
	return nil
}

// recheck says how a tainted node differs from the one that was planned for,
// or returns "" if the removal stands.
func (d *Disrupter) recheck(ctx context.Context, planned *model.Node, node *corev1.Node) (string, error) {
	pods, err := state.PodsOn(ctx, d.Cluster.Live, node)
	if err != nil {
		return "", err
	}
	for _, pod := range pods {
		known := slices.ContainsFunc(planned.Pods, func(p *model.Pod) bool { return p.UID == pod.UID && p.DoNotDisrupt == pod.DoNotDisrupt })
		daemon := pod.Shape.Owner == model.OwnerDaemonSet || pod.Shape.Owner == model.OwnerNode
		if !known && (!daemon || pod.DoNotDisrupt.Set) {
			return "pod " + pod.Namespace + "/" + pod.Name + " arrived or changed", nil
		}
	}
	snapshot, _ := d.Cluster.Snapshot()
	for _, n := range snapshot.Nodes {
		if n.Claim == planned.Claim && (n.DoNotDisrupt != planned.DoNotDisrupt || !n.QuietSince.Equal(planned.QuietSince)) {
			return "the node was protected or used meanwhile", nil
		}
	}
	return "", nil
}

// undo removes the taint last, since it is what marks a stray.
func (d *Disrupter) undo(ctx context.Context, claim *karpv1.NodeClaim, node *corev1.Node) error {
	if err := d.Cluster.EditStatus(ctx, claim, func() { claim.RemoveCondition(karpv1.ConditionDisruptionReason) }); err != nil {
		return err
	}
	return d.Cluster.Edit(ctx, node, func() {
		if !state.IsDeleting(node) {
			node.Spec.Taints = untainted(node)
		}
	})
}

func untainted(node *corev1.Node) []corev1.Taint {
	return slices.DeleteFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.MatchTaint(&drain.Taint) })
}

func (d *Disrupter) sleep(ctx context.Context, duration time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-d.Clock.After(duration):
		return true
	}
}

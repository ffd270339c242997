// Package termination ends the instances of deleted NodeClaims and Nodes.
//
// Deleting either deletes the other. The node is tainted and drained as package
// drain says, its volumes are awaited, and only then is the instance ended. The
// Node's finalizer is released once the instance is gone, or earlier if the drain
// says so, and the claim's last.
// All progress is recorded on those objects, so any step may be repeated.
package termination

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/dovetail-autoscaler/dovetail/api/dovetail"
	karpv1 "github.com/dovetail-autoscaler/dovetail/api/karpenter/v1"
	"github.com/dovetail-autoscaler/dovetail/internal/cloud"
	"github.com/dovetail-autoscaler/dovetail/internal/cluster/snapshot"
	"github.com/dovetail-autoscaler/dovetail/internal/controller/runtime/events"
	"github.com/dovetail-autoscaler/dovetail/internal/controller/runtime/eviction"
	"github.com/dovetail-autoscaler/dovetail/internal/controller/runtime/loop"
	"github.com/dovetail-autoscaler/dovetail/internal/controller/runtime/metrics"
	"github.com/dovetail-autoscaler/dovetail/internal/controller/runtime/state"
)

const workers = 50

// A Reconciler terminates claims and nodes.
type Reconciler struct {
	Cluster *state.Cluster
	// EC2 returns a provider whose errors count for that pool, or with "" for none.
	EC2       func(pool string) cloud.InstanceProvider
	Evictions *eviction.Queue
	Events    *events.Recorder
	Metrics   *metrics.Metrics
	Clock     clock.PassiveClock
	Log       *slog.Logger

	// hadToleratingPods holds [drain.Drain.HadToleratingPods] by the Node's UID. It need not
	// outlive the process: by the time that another starts, the successors exist.
	hadToleratingPods sync.Map
}

// AddTo adds the reconcilers to a runner.
func (r *Reconciler) AddTo(runner loop.Runner) {
	runner.AddReconciler(loop.Reconciler{
		Name: "nodeclaim.termination", Workers: workers, Reconcile: state.Reconcile(r.Cluster, r.reconcileClaim), Source: r.followPods,
		Watches: []loop.Watch{
			loop.ForIf(&karpv1.NodeClaim{}, awaitsTermination),
			loop.Map(&corev1.Node{}, r.Cluster.ClaimNamesIf(awaitsTermination)),
			loop.Map(&storagev1.VolumeAttachment{}, func(ctx context.Context, a *storagev1.VolumeAttachment) []string {
				return r.drainingClaim(ctx, a.Spec.NodeName)
			}),
		},
	})
	runner.AddReconciler(loop.Reconciler{
		Name: "node.termination", Workers: workers, Reconcile: state.Reconcile(r.Cluster, r.reconcileNode),
		Watches: []loop.Watch{loop.ForIf(&corev1.Node{}, awaitsTermination)},
	})
}

// followPods reconciles a draining claim whenever a pod on its node changes.
func (r *Reconciler) followPods(add loop.Queue) {
	r.Cluster.OnPod(func(c state.PodChange) {
		// Old and New are on different nodes if a pod has been replaced by a namesake.
		for _, pod := range []*corev1.Pod{c.Old, c.New} {
			if pod == nil || pod != c.Pod() && pod.Spec.NodeName == c.New.Spec.NodeName {
				continue
			}
			// Reads from a synced cache do not wait.
			for _, claim := range r.drainingClaim(context.Background(), pod.Spec.NodeName) {
				add(claim, 0)
			}
		}
	})
}

// drainingClaim names the NodeClaim of a Node, if that has been deleted.
func (r *Reconciler) drainingClaim(ctx context.Context, nodeName string) []string {
	if nodeName == "" {
		return nil
	}
	var node corev1.Node
	if r.Cluster.Cached.Get(ctx, client.ObjectKey{Name: nodeName}, &node, client.UnsafeDisableDeepCopy) != nil || !state.IsDeleting(&node) {
		return nil
	}
	return r.Cluster.ClaimNames(ctx, &node)
}

func awaitsTermination[T client.Object](object T) bool {
	return state.IsDeleting(object) && controllerutil.ContainsFinalizer(object, karpv1.TerminationFinalizer)
}

func (r *Reconciler) reconcileClaim(ctx context.Context, claim *karpv1.NodeClaim) (time.Time, error) {
	if !awaitsTermination(claim) {
		return time.Time{}, nil
	}
	if claim.Status.ProviderID == "" {
		return time.Time{}, r.releaseUnlaunched(ctx, claim)
	}
	node, err := r.Cluster.NodeOf(ctx, claim)
	if err != nil {
		return time.Time{}, err
	}
	if !claim.IsTrue(karpv1.ConditionInstanceTerminating) {
		if requeueAt, err := r.drainClaim(ctx, claim, node); err != nil || !requeueAt.IsZero() {
			return requeueAt, err
		}
	}
	if gone, err := r.terminate(ctx, claim); err != nil || !gone {
		return r.Clock.Now().Add(pollInterval), err
	}
	if err := r.releaseNodes(ctx, claim.Status.ProviderID); err != nil {
		return time.Time{}, err
	}
	return time.Time{}, r.releaseClaim(ctx, claim, func() bool { return true })
}

// releaseUnlaunched lets a claim go unless a launch may be under way. Package
// lifecycle settles a stored request, and the claim then comes here again. If the claim
// hides its instance, that is then drained and ended as one that has leaked.
func (r *Reconciler) releaseUnlaunched(ctx context.Context, claim *karpv1.NodeClaim) error {
	return r.releaseClaim(ctx, claim, func() bool {
		return snapshot.HidesInstance(claim) || claim.Status.ProviderID == "" && claim.Annotations[dovetail.AnnotationLaunchRequest] == ""
	})
}

func (r *Reconciler) releaseClaim(ctx context.Context, claim *karpv1.NodeClaim, allowed func() bool) error {
	var released bool
	err := r.Cluster.Edit(ctx, claim, func() {
		released = allowed() && controllerutil.RemoveFinalizer(claim, karpv1.TerminationFinalizer)
	})
	if err != nil || !released {
		return err
	}
	pool := claim.Labels[karpv1.LabelNodePool]
	r.Metrics.ClaimTerminated(claim.Labels)
	r.Metrics.ClaimTermination.WithLabelValues(pool).Observe(r.Clock.Since(claim.DeletionTimestamp.Time).Seconds())
	if c := claim.Condition(karpv1.ConditionInstanceTerminating); c != nil {
		r.Metrics.InstanceTermination.WithLabelValues(pool).Observe(r.Clock.Since(c.LastTransitionTime.Time).Seconds())
	}
	r.Log.Info("deleted nodeclaim", "nodeclaim", claim.Name, "providerID", claim.Status.ProviderID)
	return nil
}

// releaseNodes removes the Nodes of an instance that has been ended.
func (r *Reconciler) releaseNodes(ctx context.Context, providerID string) error {
	nodes, err := r.Cluster.NodesOf(ctx, providerID)
	for i := range nodes {
		err = errors.Join(err, client.IgnoreNotFound(r.releaseNode(ctx, &nodes[i])))
	}
	return err
}

func (r *Reconciler) releaseNode(ctx context.Context, node *corev1.Node) error {
	deleted := r.Clock.Now()
	if state.IsDeleting(node) {
		deleted = node.DeletionTimestamp.Time
	} else if err := r.Cluster.Delete(ctx, node); err != nil {
		return err
	}
	var released bool
	err := r.Cluster.Edit(ctx, node, func() { released = controllerutil.RemoveFinalizer(node, karpv1.TerminationFinalizer) })
	if err == nil && released {
		r.hadToleratingPods.Delete(node.UID)
		pool := node.Labels[karpv1.LabelNodePool]
		r.Metrics.NodesTerminated.WithLabelValues(pool, node.Labels[corev1.LabelTopologyZone]).Inc()
		r.Metrics.NodeTermination.WithLabelValues(pool).Observe(r.Clock.Since(deleted).Seconds())
	}
	return err
}

// reconcileNode hands a deleted Node to its claim. A Node without one, as that
// of a leaked instance, is drained and ended here.
func (r *Reconciler) reconcileNode(ctx context.Context, node *corev1.Node) (time.Time, error) {
	if !awaitsTermination(node) {
		return time.Time{}, nil
	}
	again := r.Clock.Now().Add(pollInterval)
	claim, err := r.Cluster.ClaimOf(ctx, node.Spec.ProviderID)
	switch {
	case err != nil:
		return time.Time{}, err
	case claim == nil:
		return r.terminateUnclaimed(ctx, node)
	case state.IsForeign(claim):
		return time.Time{}, nil
	case state.IsDeleting(claim):
		// Keep looking, in case someone forces the claim away.
		return again, nil
	}
	// The cache may not show the deletion yet. A second one would be a write that undoes
	// someone's deletion in the foreground, and so puts the cache further behind.
	if err := r.Cluster.Refresh(ctx, claim); err != nil || state.IsDeleting(claim) {
		return again, client.IgnoreNotFound(err)
	}
	r.Log.Info("deleting the nodeclaim of a deleted node", "nodeclaim", claim.Name, "node", node.Name)
	return again, r.Cluster.Delete(ctx, claim)
}

func (r *Reconciler) terminateUnclaimed(ctx context.Context, node *corev1.Node) (time.Time, error) {
	// The cache may still show a Node that was released with its claim.
	if err := r.Cluster.Refresh(ctx, node); err != nil || !awaitsTermination(node) {
		return time.Time{}, err
	}
	if !r.isLost(ctx, node) {
		if err := r.taintForDrain(ctx, node); err != nil {
			return time.Time{}, err
		}
		progress, err := r.drainStep(ctx, node, node.DeletionTimestamp.Time, time.Time{})
		if err != nil || !progress.requeueAt.IsZero() {
			return loop.Earliest(progress.requeueAt, r.Clock.Now().Add(pollInterval)), err
		}
	}
	if id := snapshot.InstanceID(node.Spec.ProviderID); id != "" {
		if err := r.EC2("").Terminate(ctx, id); err != nil && !errors.Is(err, cloud.ErrNotFound) {
			r.Events.Send(events.Warning(node, "FailedTermination", err.Error()))
			return time.Time{}, err
		}
	}
	r.Log.Info("terminated a node that has no nodeclaim", "node", node.Name, "providerID", node.Spec.ProviderID)
	return time.Time{}, r.releaseNode(ctx, node)
}

func (r *Reconciler) setCondition(ctx context.Context, claim *karpv1.NodeClaim, kind string, status metav1.ConditionStatus, reason string) error {
	return r.Cluster.EditStatus(ctx, claim, func() { claim.SetCondition(kind, status, reason, "", r.Clock.Now()) })
}

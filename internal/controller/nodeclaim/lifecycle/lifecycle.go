// Package lifecycle takes a NodeClaim through launch, registration and
// initialisation.
//
// Every step is recorded on the claim or its Node before the next begins, and
// may be repeated, so the process may die between any two calls. The planner
// decides when to give up on a node that does not start.
package lifecycle

import (
	"context"
	"log/slog"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	karpv1 "github.com/dovetail-autoscaler/dovetail/api/karpenter/v1"
	"github.com/dovetail-autoscaler/dovetail/internal/cloud"
	"github.com/dovetail-autoscaler/dovetail/internal/controller/nodeclaim/openingtaint"
	"github.com/dovetail-autoscaler/dovetail/internal/controller/nodepool"
	"github.com/dovetail-autoscaler/dovetail/internal/controller/runtime/events"
	"github.com/dovetail-autoscaler/dovetail/internal/controller/runtime/memory"
	"github.com/dovetail-autoscaler/dovetail/internal/controller/runtime/metrics"
	"github.com/dovetail-autoscaler/dovetail/internal/controller/runtime/state"
)

// workers matches the burst that EC2 allows for CreateFleet.
const workers = 50

// A Reconciler starts nodes.
type Reconciler struct {
	Cluster  *state.Cluster
	Machines cloud.InstanceProvider
	Stock    cloud.InventoryCache
	Memory   *memory.Store
	Health   *nodepool.Health
	Events   *events.Recorder
	Metrics  *metrics.Metrics
	Clock    clock.Clock
	Log      *slog.Logger
}

// Setup adds the reconcilers to mgr. Nodes that join have workers of their own,
// so that a slow EC2 never holds them up.
func (r *Reconciler) Setup(mgr manager.Manager) error {
	err := state.Builder(mgr, "nodeclaim.launch", workers).
		For(&karpv1.NodeClaim{}).
		Complete(state.Reconciler(r.Cluster, r.launch))
	if err != nil {
		return err
	}
	err = state.Builder(mgr, "nodeclaim.lifecycle", workers).
		For(&karpv1.NodeClaim{}).
		Watches(&corev1.Node{}, r.Cluster.EnqueueClaim()).
		Complete(state.Reconciler(r.Cluster, r.start))
	if err != nil {
		return err
	}
	return state.Builder(mgr, "node.gate", 1).For(&corev1.Node{}).Complete(state.Reconciler(r.Cluster, r.expireGate))
}

// expireGate lifts a gate that no plan has lifted in time.
func (r *Reconciler) expireGate(ctx context.Context, node *corev1.Node) (time.Time, error) {
	if !openingtaint.IsClosed(node) {
		return time.Time{}, nil
	}
	if expiry := openingtaint.Expiry(node); r.Clock.Now().Before(expiry) {
		return expiry, nil
	}
	return time.Time{}, r.Cluster.Edit(ctx, node, func() { openingtaint.Open(node) })
}

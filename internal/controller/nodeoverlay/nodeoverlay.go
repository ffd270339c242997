// Package nodeoverlay writes on each NodeOverlay whether it is applied. The
// snapshot decides that, and does not read the status back.
package nodeoverlay

import (
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/clock"

	karpv1alpha1 "github.com/dovetail-autoscaler/dovetail/api/karpenter/v1alpha1"
	"github.com/dovetail-autoscaler/dovetail/internal/controller/runtime/loop"
	"github.com/dovetail-autoscaler/dovetail/internal/controller/runtime/state"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

// recheck is how often an overlay is looked at again: a change to any pool,
// class, offering or other overlay can make it clash. Looking calls no API.
const recheck = 5 * time.Second

// reasons are Karpenter's for a failed ValidationSucceeded.
var reasons = map[model.Reason]string{model.OverlayInvalid: "RuntimeValidation", model.OverlayConflict: "Conflict"}

// A Reconciler keeps the conditions of NodeOverlays.
type Reconciler struct {
	Cluster *state.Cluster
	Clock   clock.PassiveClock
}

// AddTo adds the reconciler to a runner. The cluster must serve NodeOverlays.
func (r *Reconciler) AddTo(runner loop.Runner) {
	runner.AddReconciler(loop.Reconciler{
		Name: "nodeoverlay.controller", Workers: 1, Reconcile: state.Reconcile(r.Cluster, r.reconcile),
		Watches: []loop.Watch{loop.For(&karpv1alpha1.NodeOverlay{})},
	})
}

func (r *Reconciler) reconcile(ctx context.Context, overlay *karpv1alpha1.NodeOverlay) (time.Time, error) {
	now := r.Clock.Now()
	fault, known := r.Cluster.OverlayFault(overlay.Name)
	if !known {
		return now.Add(time.Second), nil
	}
	return now.Add(recheck), r.Cluster.EditStatus(ctx, overlay, func() {
		if fault == nil {
			overlay.SetCondition(karpv1alpha1.ConditionValidationSucceeded, metav1.ConditionTrue, "", "", now)
		} else {
			overlay.SetCondition(karpv1alpha1.ConditionValidationSucceeded, metav1.ConditionFalse, reasons[fault.Reason], fault.Detail, now)
		}
	})
}

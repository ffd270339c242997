package lifecycle

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	karpv1 "github.com/dovetail-autoscaler/dovetail/api/karpenter/v1"
	"github.com/dovetail-autoscaler/dovetail/internal/controller/nodeclaim/registration"
	"github.com/dovetail-autoscaler/dovetail/internal/controller/runtime/events"
	"github.com/dovetail-autoscaler/dovetail/internal/controller/runtime/state"
)

// consistentShare is the least share of its forecast capacity that a node must have.
const consistentShare = 0.9

// devicePoll is how often a node is checked while it waits for devices. ResourceSlices are not
// watched here, since a cluster may not serve them.
const devicePoll = time.Second

func isStarting(claim *karpv1.NodeClaim) bool {
	return claim.Status.ProviderID != "" && !state.IsDeleting(claim) && !claim.IsTrue(karpv1.ConditionInitialized)
}

func isRebooting(claim *karpv1.NodeClaim) bool {
	return claim.IsTrue(karpv1.ConditionRebooting) && !state.IsDeleting(claim)
}

// start registers and initialises the Node of a launched claim. The Node is
// written first, so that a condition never says more than is so.
func (r *Reconciler) start(ctx context.Context, claim *karpv1.NodeClaim) (time.Time, error) {
	if isRebooting(claim) {
		if err := r.abandonReboot(ctx, claim); err != nil {
			return time.Time{}, err
		}
	}
	if !isStarting(claim) {
		return time.Time{}, nil
	}
	node, err := r.Cluster.NodeOf(ctx, claim)
	if err != nil || node == nil {
		return time.Time{}, err
	}
	var missing registration.Missing
	var requeueAt time.Time
	err = r.Cluster.Edit(ctx, node, func() {
		registration.Register(node, claim, r.Clock.Now())
		requeueAt = registration.RemoveStandIn(node, r.Clock.Now())
		if missing = registration.Unfinished(node, claim, r.Cluster.PublishedDevices(node.Name)); missing == (registration.Missing{}) {
			metav1.SetMetaDataLabel(&node.ObjectMeta, karpv1.LabelInitialized, "true")
		}
	})
	if err != nil {
		return time.Time{}, err
	}
	var joined, finished bool
	err = r.Cluster.EditStatus(ctx, claim, func() {
		joined, finished = r.recordJoin(claim, node), r.recordStart(claim, node, missing)
	})
	if err != nil {
		return time.Time{}, err
	}
	if joined {
		pool := claim.Labels[karpv1.LabelNodePool]
		r.Health.Record(pool, true)
		r.Metrics.NodesCreated.WithLabelValues(pool, claim.Labels[corev1.LabelTopologyZone]).Inc()
		r.Log.Info("registered nodeclaim", "nodeclaim", claim.Name, "node", node.Name, "providerID", claim.Status.ProviderID)
	}
	if finished {
		if !claim.IsTrue(karpv1.ConditionConsistentStateFound) {
			r.Events.Send(events.Warning(claim, "FailedConsistencyCheck", shortfall(claim, node)))
		}
		r.Log.Info("initialized nodeclaim", "nodeclaim", claim.Name, "node", node.Name)
	}
	if missing.AwaitsDevices() {
		return r.Clock.Now().Add(devicePoll), nil
	}
	return requeueAt, nil
}

// recordJoin reports whether the claim is newly registered.
func (r *Reconciler) recordJoin(claim *karpv1.NodeClaim, node *corev1.Node) bool {
	if claim.IsTrue(karpv1.ConditionRegistered) {
		return false
	}
	claim.Status.NodeName = node.Name
	claim.SetCondition(karpv1.ConditionRegistered, metav1.ConditionTrue, "", "", r.Clock.Now())
	return true
}

// recordStart reports whether the claim is newly initialised.
func (r *Reconciler) recordStart(claim *karpv1.NodeClaim, node *corev1.Node, missing registration.Missing) bool {
	now := r.Clock.Now()
	if claim.IsTrue(karpv1.ConditionInitialized) {
		return false
	}
	if missing != (registration.Missing{}) {
		claim.SetCondition(karpv1.ConditionInitialized, metav1.ConditionUnknown, missing.Reason, missing.Message, now)
		return false
	}
	claim.SetCondition(karpv1.ConditionInitialized, metav1.ConditionTrue, "", "", now)
	if message := shortfall(claim, node); message != "" {
		claim.SetCondition(karpv1.ConditionConsistentStateFound, metav1.ConditionFalse, "ConsistencyCheckFailed", message, now)
	} else {
		claim.SetCondition(karpv1.ConditionConsistentStateFound, metav1.ConditionTrue, "", "", now)
	}
	return true
}

// shortfall names a requested resource of which the node has far less than was
// forecast, or returns "".
func shortfall(claim *karpv1.NodeClaim, node *corev1.Node) string {
	for _, name := range slices.Sorted(maps.Keys(claim.Spec.Resources.Requests)) {
		forecast := claim.Status.Capacity[name]
		if found, ok := node.Status.Capacity[name]; ok && found.AsApproximateFloat64() < consistentShare*forecast.AsApproximateFloat64() {
			return fmt.Sprintf("the node has %s of %s, where %s was expected", found.String(), name, forecast.String())
		}
	}
	return ""
}

package provisioning

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"

	karpv1 "github.com/dovetail-autoscaler/dovetail/api/karpenter/v1"
	"github.com/dovetail-autoscaler/dovetail/internal/controller/nodeclaim/registration"
	"github.com/dovetail-autoscaler/dovetail/internal/controller/runtime/events"
	"github.com/dovetail-autoscaler/dovetail/internal/controller/runtime/state"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/health"
)

// metricReasons holds the label of each reason, which is Karpenter's where it has one.
var metricReasons = map[model.Reason]string{
	model.NeverJoined:      "registration_timeout",
	model.EndedEarly:       "garbage_collected",
	model.NeverInitialized: "initialization_timeout",
	model.NeverUsed:        "never_used",
	model.NoLocalVolume:    "no_local_volume",
	model.Surplus:          "static_surplus",
}

func (p *Controller) remove(ctx context.Context, removals []model.Removal) error {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	calls := p.Cluster.Group(podsAtOnce)
	for _, removal := range removals {
		calls.Go(func() error { return client.IgnoreNotFound(p.removeOne(ctx, removal)) })
	}
	return calls.Wait()
}

func (p *Controller) removeOne(ctx context.Context, removal model.Removal) error {
	claim, cause := &karpv1.NodeClaim{}, removal.Cause
	if err := p.Cluster.Live.Get(ctx, client.ObjectKey{Name: removal.Node.Claim}, claim); err != nil || state.IsDeleting(claim) {
		return err
	}
	if stands, err := p.stillFailing(ctx, claim, cause.Reason); err != nil || !stands {
		return err
	}
	if err := p.Cluster.Delete(ctx, claim); err != nil {
		return err
	}
	if cause.Reason == model.NeverJoined || cause.Reason == model.EndedEarly {
		p.Health.Record(removal.Node.Pool, false)
	}
	p.Metrics.ClaimDisrupted(claim, metricReasons[cause.Reason])
	p.Events.Send(events.Event{Object: claim, Warning: cause.Reason != model.Surplus, Reason: string(cause.Reason), Message: cause.Message()})
	p.Log.Info("removing node", "nodeclaim", claim.Name, "node", removal.Node.Name, "reason", cause.Reason, "why", cause.Message())
	return nil
}

// stillFailing reads a node afresh, since it may have come good after the snapshot,
// or while no controller was there to record that.
func (p *Controller) stillFailing(ctx context.Context, claim *karpv1.NodeClaim, reason model.Reason) (bool, error) {
	node, err := p.Cluster.NodeOf(ctx, claim)
	if err != nil {
		return false, err
	}
	var progress health.StartProgress
	if node != nil {
		progress = health.StartProgress{Joined: true, Initialized: registration.Unfinished(node, claim, p.Cluster.PublishedDevices(node.Name)) == registration.Missing{}}
		progress.Pods, err = state.PodsOn(ctx, p.Cluster.Live, node)
	}
	return health.StillFailing(reason, progress), err
}

package provisioning

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dovetail-autoscaler/dovetail/internal/controller/nodeclaim/openingtaint"
	"github.com/dovetail-autoscaler/dovetail/internal/controller/runtime/events"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

const (
	podsAtOnce, nodesAtOnce = 32, 256
	// writeTimeout bounds each stage of a pass. Pods that have not been
	// nominated by then go where the scheduler puts them.
	writeTimeout = 30 * time.Second
)

// open nominates the pods of all openings, then removes their taints together.
// The first node to open makes the scheduler try every pod, and a pod whose own
// node is still tainted then loses its nomination.
func (p *Controller) open(ctx context.Context, openings []model.Opening) error {
	if len(openings) == 0 {
		return nil
	}
	nominated := p.nominate(ctx, openings)

	nodes := make([]*model.Node, len(openings))
	for i, opening := range openings {
		nodes[i] = opening.Node
	}
	if err := p.editOpeningTaints(ctx, nodes, func(_ *model.Node, node *corev1.Node) { openingtaint.Open(node) }); err != nil {
		return err
	}
	if nominated > 0 {
		p.binding.open(p.Clock.Now())
	}
	p.Log.Info("opened nodes", "nodes", len(openings), "pods", nominated)
	return nil
}

func cordon(_ *model.Node, node *corev1.Node) { openingtaint.Cordon(node) }

func (p *Controller) editOpeningTaints(ctx context.Context, nodes []*model.Node, change func(*model.Node, *corev1.Node)) error {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	calls := p.Cluster.Group(nodesAtOnce)
	for _, n := range nodes {
		calls.Go(func() error {
			return client.IgnoreNotFound(p.editOpeningTaint(ctx, n.Name, func(node *corev1.Node) { change(n, node) }))
		})
	}
	return calls.Wait()
}

func (p *Controller) editOpeningTaint(ctx context.Context, name string, change func(*corev1.Node)) error {
	node := &corev1.Node{}
	if err := p.Cluster.Cached.Get(ctx, client.ObjectKey{Name: name}, node); err != nil {
		return err
	}
	if !openingtaint.IsSet(node) {
		// The plan saw our own write, which the cache has yet to show.
		if err := p.Cluster.Refresh(ctx, node); err != nil {
			return err
		}
	}
	return p.Cluster.Edit(ctx, node, func() { change(node) })
}

// nominate returns how many pods it tried. Failures are only logged: a
// nomination is a hint.
func (p *Controller) nominate(ctx context.Context, openings []model.Opening) (pods int) {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	calls := p.Cluster.Group(podsAtOnce)
	for _, opening := range openings {
		pods += len(opening.Nominate)
		for _, pod := range opening.Nominate {
			calls.Go(func() error { return unlessChanged(p.Cluster.Nominate(ctx, events.Pod(pod), opening.Node.Name)) })
		}
	}
	if err := calls.Wait(); err != nil {
		p.Log.Warn("not every pod could be nominated, so the scheduler may pack them less tightly", "error", err)
	}
	return pods
}

// clearNominations only logs failures: the plan no longer counts on these nominations.
func (p *Controller) clearNominations(ctx context.Context, pods []*model.Pod) {
	if len(pods) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	calls := p.Cluster.Group(podsAtOnce)
	for _, pod := range pods {
		calls.Go(func() error { return unlessChanged(p.Cluster.ClearNomination(ctx, events.Pod(pod), pod.Nominated)) })
	}
	if err := calls.Wait(); err != nil {
		p.Log.Warn("not every stale nomination could be cleared, so the scheduler may hold room in vain", "error", err)
		return
	}
	p.Log.Info("cleared stale nominations", "pods", len(pods))
}

// unlessChanged drops the error of a write to a pod that was deleted, replaced, bound or nominated meanwhile.
func unlessChanged(err error) error {
	if apierrors.IsNotFound(err) || apierrors.IsConflict(err) || apierrors.IsInvalid(err) {
		return nil
	}
	return err
}

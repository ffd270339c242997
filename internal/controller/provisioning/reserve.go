package provisioning

import (
	"context"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dovetail-autoscaler/dovetail/internal/controller/nodeclaim/openingtaint"
	"github.com/dovetail-autoscaler/dovetail/internal/controller/runtime/events"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

// reserve gives pods their tolerations, then gives their nodes' opening taints the
// values that those tolerate. If one of a node's pods cannot be changed, the node is opened instead.
func (p *Controller) reserve(ctx context.Context, reservations []model.NodeReservation) error {
	if len(reservations) == 0 {
		return nil
	}
	refused, pods := p.tolerate(ctx, reservations)
	var nodes []*model.Node
	var openings []model.Opening
	for _, r := range reservations {
		if refused[r.Node] {
			openings = append(openings, r.Opening)
		} else if r.Node.ReservedSince.IsZero() {
			nodes = append(nodes, r.Node)
		}
	}
	now := p.Clock.Now()
	if err := p.editOpeningTaints(ctx, nodes, func(n *model.Node, node *corev1.Node) { openingtaint.Reserve(node, n.Claim, now) }); err != nil {
		return err
	}
	if len(nodes) > 0 {
		p.Log.Info("reserved nodes", "nodes", len(nodes), "pods", pods)
	}
	return p.open(ctx, openings)
}

func (p *Controller) renew(ctx context.Context, nodes []*model.Node) error {
	now := p.Clock.Now()
	return p.editOpeningTaints(ctx, nodes, func(_ *model.Node, node *corev1.Node) { openingtaint.Renew(node, now) })
}

// tolerate returns the nodes with a pod that could not be changed, and how many pods it tried.
func (p *Controller) tolerate(ctx context.Context, reservations []model.NodeReservation) (refused map[*model.Node]bool, pods int) {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	nodeOf := map[*model.Pod]*model.Node{}
	var queue []*model.Pod
	for _, r := range reservations {
		queue = append(queue, r.Tolerate...)
		for _, pod := range r.Tolerate {
			nodeOf[pod] = r.Node
		}
	}
	// The scheduler queues pods as they change, and the plan gave them their turns by age.
	slices.SortFunc(queue, model.ByAge)

	refused = map[*model.Node]bool{}
	var mu sync.Mutex
	calls := p.Cluster.Group(podsAtOnce)
	for _, pod := range queue {
		calls.Go(func() error {
			err := client.IgnoreNotFound(p.Cluster.Tolerate(ctx, events.Pod(pod), openingtaint.Toleration(nodeOf[pod].Claim)))
			if err != nil {
				mu.Lock()
				defer mu.Unlock()
				refused[nodeOf[pod]] = true
			}
			return err
		})
	}
	if err := calls.Wait(); err != nil {
		p.Log.Warn("not every pod could be given a toleration for its node, so pods that must spread may wait for a second launch", "error", err)
	}
	return refused, len(queue)
}

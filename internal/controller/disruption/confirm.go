package disruption

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	karpv1 "github.com/dovetail-autoscaler/dovetail/api/karpenter/v1"
	"github.com/dovetail-autoscaler/dovetail/internal/controller/state"
	"github.com/dovetail-autoscaler/dovetail/internal/model"
)

var errStale = errors.New("the plan is out of date")

// confirm returns [errStale] unless the API server shows the nodes that are to
// lose pods by choice as the plan's snapshot did.
func (d *Disrupter) confirm(ctx context.Context, plan *model.Plan) error {
	var nodes []*model.Node
	add := func(n *model.Node) {
		if n.Name != "" && !slices.Contains(nodes, n) {
			nodes = append(nodes, n)
		}
	}
	for _, eviction := range plan.Disruption.Evictions {
		add(eviction.Node)
	}
	for _, removal := range plan.Removals {
		if removal.Operation != "" {
			add(removal.Node)
		}
	}
	return each(nodes, func(n *model.Node) error { return d.confirmNode(ctx, n) })
}

func (d *Disrupter) confirmNode(ctx context.Context, planned *model.Node) error {
	node := &corev1.Node{}
	if err := d.Cluster.Live.Get(ctx, client.ObjectKey{Name: planned.Name}, node); err != nil {
		return client.IgnoreNotFound(err)
	}
	protected := node.Annotations[karpv1.AnnotationDoNotDisrupt] == "true"
	if protected != planned.DoNotDisrupt || !slices.ContainsFunc(node.Spec.Taints, hasKey(model.TaintDisrupted)) {
		return fmt.Errorf("%w: node %s has changed", errStale, node.Name)
	}
	pods, err := state.PodsOn(ctx, d.Cluster.Live, node)
	if err != nil {
		return err
	}
	for _, pod := range pods {
		known := slices.ContainsFunc(planned.Pods, func(p *model.Pod) bool {
			return p.UID == pod.UID && p.DoNotDisrupt == pod.DoNotDisrupt && p.Deleted.IsZero() == pod.Deleted.IsZero()
		})
		daemon := pod.Shape.Owner == model.OwnerDaemonSet || pod.Shape.Owner == model.OwnerNode
		if !known && (!daemon || pod.DoNotDisrupt.Set) {
			return fmt.Errorf("%w: pod %s/%s has arrived or changed", errStale, pod.Namespace, pod.Name)
		}
	}
	return nil
}

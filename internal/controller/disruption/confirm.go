package disruption

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	karpv1 "github.com/dovetail-autoscaler/dovetail/api/karpenter/v1"
	"github.com/dovetail-autoscaler/dovetail/internal/controller/runtime/state"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

var errStale = errors.New("the plan is out of date")

// confirm checks that the API server shows the nodes that are to lose pods by
// choice as the plan's snapshot did. Of a node that it cannot confirm, it takes
// the removal out of the plan, and the evictions of that node's operation.
func (d *Controller) confirm(ctx context.Context, plan *model.DisruptionPlan) error {
	operationOf := map[*model.Node]string{}
	for _, eviction := range plan.Evictions {
		operationOf[eviction.Node] = eviction.Move.Operation
	}
	for _, removal := range plan.Removals {
		if removal.Operation != "" {
			operationOf[removal.Node] = removal.Operation
		}
	}
	var mu sync.Mutex
	return each(d.Cluster, slices.SortedFunc(maps.Keys(operationOf), func(a, b *model.Node) int { return cmp.Compare(a.ID(), b.ID()) }), func(n *model.Node) error {
		err := d.confirmNode(ctx, n)
		if err != nil {
			mu.Lock()
			defer mu.Unlock()
			plan.Removals = slices.DeleteFunc(plan.Removals, func(r model.Removal) bool { return r.Node == n })
			plan.Evictions = slices.DeleteFunc(plan.Evictions, func(e model.Eviction) bool { return e.Move.Operation == operationOf[n] })
		}
		return err
	})
}

func (d *Controller) confirmNode(ctx context.Context, planned *model.Node) error {
	if planned.Name == "" {
		return nil
	}
	node := &corev1.Node{}
	if err := d.Cluster.Live.Get(ctx, client.ObjectKey{Name: planned.Name}, node); err != nil {
		return client.IgnoreNotFound(err)
	}
	protected := node.Annotations[karpv1.AnnotationDoNotDisrupt] == "true"
	vetoed := node.Annotations[karpv1.AnnotationDoNotRepair] == "true" && !planned.DoNotRepair
	if protected != planned.DoNotDisrupt || vetoed || !slices.ContainsFunc(node.Spec.Taints, hasKey(model.TaintDisrupted)) {
		return fmt.Errorf("%w: node %s has changed", errStale, node.Name)
	}
	pods, err := state.PodsOn(ctx, d.Cluster.Live, node)
	if err != nil {
		return err
	}
	for _, pod := range pods {
		known := slices.ContainsFunc(planned.Pods, func(p *model.Pod) bool {
			return p.UID == pod.UID && p.DoNotDisrupt == pod.DoNotDisrupt && p.Deleted.IsZero() == pod.Deleted.IsZero() && (p.Released == nil) == (pod.Released == nil)
		})
		daemon := pod.Spec.Owner.TiesToNode()
		if !known && (!daemon || pod.DoNotDisrupt.Set) {
			return fmt.Errorf("%w: pod %s/%s has arrived or changed", errStale, pod.Namespace, pod.Name)
		}
	}
	return nil
}

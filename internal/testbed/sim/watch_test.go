package sim

import (
	"context"

	"github.com/dovetail-autoscaler/dovetail/internal/frontend/record"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/scenario"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/sim/kube"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/ec2"
)

// RunWatched is [Run], and shows the world to judge after each event that changes a Node or a NodeClaim.
func RunWatched(ctx context.Context, s *scenario.Scenario, opts Options, judge func(*ec2.Account, *kube.Cluster)) (*record.Result, error) {
	opts.Start = DefaultStart
	w, err := newWorld(s, opts)
	if err != nil {
		return nil, err
	}
	defer w.close()
	timer := w.NewTimer(func() { judge(w.account, w.cluster) })
	w.cluster.Watch(func(object kube.Object, _ bool) {
		if object.GetNamespace() == "" {
			timer.In(0)
		}
	})
	return scenario.Run(ctx, s, w, opts.Watcher)
}

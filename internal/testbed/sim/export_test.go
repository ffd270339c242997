package sim

import (
	"context"
	"time"

	"github.com/dovetail-autoscaler/dovetail/internal/frontend/record"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/scenario"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/ec2"
)

// RunWithEvent is [Run], with something that no step can do happening to the account after a delay.
func RunWithEvent(ctx context.Context, s *scenario.Scenario, opts Options, delay time.Duration, event func(*ec2.Account)) (*record.Result, error) {
	opts.Start = DefaultStart
	w, err := newWorld(s, opts)
	if err != nil {
		return nil, err
	}
	defer w.close()
	w.After(delay, func() { event(w.account) })
	return scenario.Run(ctx, s, w, opts.Watcher)
}

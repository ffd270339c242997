// Package shadow shows what Dovetail would do in a cluster that another
// autoscaler runs. It only reads: its output is the log and its own metrics.
package shadow

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"k8s.io/utils/clock"

	"github.com/dovetail-autoscaler/dovetail/internal/controller/runtime/loop"
	"github.com/dovetail-autoscaler/dovetail/internal/controller/runtime/state"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner"
)

const (
	// interval is short enough to catch pods before the other autoscaler's nodes take them.
	interval = time.Second
	// searchInterval separates the searches for nodes to remove, and restFactor
	// keeps slow decisions to a small share of a core.
	searchInterval, restFactor = 10 * time.Second, 4
)

// A Watcher plans and never acts.
type Watcher struct {
	cluster *state.Cluster
	planner planner.Entrypoints
	loops   *loop.Supervisor
	clock   clock.Clock
	log     *slog.Logger

	cost, nodes   *prometheus.GaugeVec
	unschedulable prometheus.Gauge
}

// New returns a watcher whose metrics are registered.
func New(cluster *state.Cluster, entrypoints planner.Entrypoints, loops *loop.Supervisor, registry prometheus.Registerer, clk clock.Clock, log *slog.Logger) *Watcher {
	f := promauto.With(registry)
	return &Watcher{
		cluster: cluster, planner: entrypoints, loops: loops, clock: clk, log: log,
		cost: f.NewGaugeVec(prometheus.GaugeOpts{
			Name: "dovetail_shadow_cost_dollars_per_hour", Help: "Price of the fleet as it is (current), and after the removals and replacements that Dovetail would begin now (planned).",
		}, []string{"fleet"}),
		nodes: f.NewGaugeVec(prometheus.GaugeOpts{
			Name: "dovetail_shadow_nodes", Help: "Nodes that Dovetail would launch for pending pods, remove, or buy as replacements.",
		}, []string{"action"}),
		unschedulable: f.NewGauge(prometheus.GaugeOpts{
			Name: "dovetail_shadow_unschedulable_pods", Help: "Pending pods for which Dovetail would find no node.",
		}),
	}
}

// A pass is one scope's loop.
type pass struct {
	name string
	rest time.Duration
	show func(*model.Snapshot, *diary) (requeueAt time.Time)

	diary        diary
	generation   uint64
	rested, wake time.Time
}

// Start plans whenever something has changed, until ctx ends.
func (w *Watcher) Start(ctx context.Context) error {
	w.cluster.SetMemory(model.Memory{})
	w.log.Info("running in shadow mode: nothing will be changed")
	passes := []*pass{
		{name: "provision", show: w.showLaunches, diary: diary{log: w.log}},
		{name: "disrupt", rest: searchInterval, show: w.showRemovals, diary: diary{log: w.log}},
	}
	if !w.cluster.Wait(ctx) {
		return nil
	}
	var loops sync.WaitGroup
	for _, p := range passes {
		loops.Go(func() {
			w.loops.Run(ctx, p.name, func(context.Context) { w.run(p) }, func(ctx context.Context) { loop.Sleep(ctx, w.clock, interval) })
		})
	}
	loops.Wait()
	return nil
}

func (w *Watcher) run(p *pass) {
	if now := w.clock.Now(); now.Before(p.rested) || w.cluster.Generation() == p.generation && !state.Reached(p.wake, now) {
		return
	}
	s, generation := w.cluster.Snapshot()
	requeueAt := p.show(s, &p.diary)
	p.diary.turn()
	p.generation, p.wake, p.rested = generation, requeueAt, w.clock.Now().Add(max(p.rest, restFactor*w.clock.Since(s.Now)))
}

func (w *Watcher) showLaunches(s *model.Snapshot, d *diary) time.Time {
	plan := w.planner.Provision(s)
	w.nodes.WithLabelValues("launch").Set(float64(len(plan.Launches)))
	d.launches("would launch", plan.Launches)
	stuck := 0
	for _, u := range plan.Unschedulable {
		stuck += len(u.Pods)
		d.note("would leave pending", slog.String("workload", u.Pods[0].Spec.Workload), slog.String("reason", string(u.Cause.Reason)), slog.String("why", u.Cause.Message()))
	}
	w.unschedulable.Set(float64(stuck))
	d.removals(plan.Removals)
	if plan.Observations != nil {
		// Breakers would count the other autoscaler's failures as ours.
		w.cluster.SetMemory(model.Memory{Observations: model.Observations{Measurements: plan.Observations.Measurements}})
	}
	return plan.RequeueAt
}

func (w *Watcher) showRemovals(s *model.Snapshot, d *diary) time.Time {
	plan := w.planner.Disrupt(s)
	outlook := plan.Outlook
	current := 0.0
	for _, n := range s.Nodes {
		if n.Deleted.IsZero() {
			current += n.Price
		}
	}
	planned := current
	for _, removal := range outlook.Removals {
		planned -= removal.Node.Price
	}
	for _, launch := range outlook.Launches {
		planned += launch.Price()
	}
	w.cost.WithLabelValues("current").Set(current)
	w.cost.WithLabelValues("planned").Set(planned)
	w.nodes.WithLabelValues("remove").Set(float64(len(outlook.Removals)))
	w.nodes.WithLabelValues("replacement").Set(float64(len(outlook.Launches)))
	d.removals(outlook.Removals)
	d.launches("would launch replacements", outlook.Launches)
	d.note("cost", dollars("currentPerHour", current), dollars("plannedPerHour", planned), dollars("savingPerHour", current-planned))
	return plan.RequeueAt
}

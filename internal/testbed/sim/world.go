package sim

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/dovetail-autoscaler/dovetail/internal/controller/runtime/options"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/spending"
	"github.com/dovetail-autoscaler/dovetail/internal/frontend/capture"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/lowerbound"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/scenario"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/scenario/account"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/sim/apiserver"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/sim/eventqueue"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/sim/kube"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/sim/nodes"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/sim/provider"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/ec2"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/profile"
)

const (
	// apiServerRestartTime is for how long a restart of the API server fails calls.
	apiServerRestartTime = 5 * time.Second
	scrapeInterval       = 15 * time.Second
)

// A world is a [scenario.World] in virtual time.
type world struct {
	*eventqueue.Queue
	scenario *scenario.Scenario
	account  *ec2.Account
	cluster  *kube.Cluster
	bound    *lowerbound.Tracker
	nodes    *nodes.Fleet
	server   *apiserver.Server
	outages  provider.Outages
	profile  profile.Profile

	controller controllerConfig
	// process is nil while the controller is down, and stops counts the reasons for that.
	process  *process
	stops    int
	restarts int
	// leaderSeen is when the last process ended, which a real one's successor reads from the lease.
	leaderSeen time.Time
	// totals holds the totals of money that the processes have logged.
	totals []spending.Statement

	onWarning func(string)
	warned    map[string]bool
}

func costFlag(most float64) string { return fmt.Sprintf("--%s=%v", options.FlagMaxCost, most) }

func newWorld(s *scenario.Scenario, opts Options) (*world, error) {
	w := &world{Queue: eventqueue.New(opts.Start), scenario: s, onWarning: opts.Warn, warned: map[string]bool{}}
	if opts.From != nil {
		w.Queue = eventqueue.New(opts.From.Time.Add(-warmUp))
	}
	controller := s.Controller
	if opts.From != nil && controller.Env["MAX_COST_PER_HOUR"] == "" { // other settings do not lift a saved cap
		controller.Args = append([]string{costFlag(opts.From.Settings.Planner.MaxCostPerHour)}, controller.Args...)
	}
	if most := opts.MaxCostPerHour; most != nil {
		controller.Args = append(slices.Clip(controller.Args), costFlag(*most))
	}
	settings, err := controllerOptions(controller)
	if err != nil {
		return nil, fmt.Errorf("controller: %w", err)
	}
	for _, warning := range settings.Warnings {
		w.warn(warning.Message)
	}
	if s.Controller.ServiceAccount != "" {
		w.warn("controller.serviceAccount has no effect: the simulator has no RBAC")
	}
	if err := w.openAccount(opts.From); err != nil {
		return nil, err
	}
	w.cluster = kube.New(w.Queue, uint64(s.Seed)) //nolint:gosec // Any bits make a seed.
	w.cluster.Warn = w.warn
	w.bound = lowerbound.New(w.account)
	w.cluster.Watch(func(object kube.Object, gone bool) { w.bound.Set(object, gone) })
	w.server = apiserver.New(w.Queue, w.cluster)
	if s.Nodes.LocalVolumes != nil {
		w.cluster.PublishLocalVolumes(int(*s.Nodes.LocalVolumes))
	}
	w.nodes = nodes.New(nodes.Options{Clock: w.Queue, Account: w.account, Cluster: w.cluster, Behaviour: s.Nodes, Warn: w.warn})
	w.controller = controllerConfig{
		options: settings, planner: opts.Planner, cacheLag: s.Controller.CacheLag.Std(), log: newLogger(opts.Log, w.Queue),
	}
	if opts.From != nil && len(s.Controller.Args)+len(s.Controller.Env) == 0 {
		if w.controller.saved = new(opts.From.Settings); opts.MaxCostPerHour != nil {
			w.controller.saved.Planner.MaxCostPerHour = *opts.MaxCostPerHour
		}
	}
	w.configureScheduler(opts.From)
	if opts.From != nil {
		if err := w.resume(opts.From); err != nil {
			return nil, fmt.Errorf("the snapshot: %w", err)
		}
	}
	if err := w.apply(s.Manifests); err != nil {
		return nil, err
	}
	w.controller.onTotals = func(s spending.Statement) { w.totals = append(w.totals, s) }
	w.process = w.newProcess(w.controller)
	if opts.Scrape != nil {
		w.scrapeEvery(scrapeInterval, opts.Scrape)
	}
	return w, nil
}

// openAccount takes the region from the saved cluster, if there is one, and else from the scenario.
func (w *world) openAccount(saved *capture.Capture) (err error) {
	opts := ec2.Options{Clock: w.Queue, PendingFor: account.StateChangeTime, ShutdownFor: account.StateChangeTime, FreeCountLag: account.FreeCountLag}
	if saved == nil {
		if w.account, err = account.New(w.scenario, opts); err == nil {
			account.AddCommitments(w.account, w.scenario.Commitments, w.Now(), w.warn)
		}
		return err
	}
	s := *w.scenario
	if s.Subnets, err = savedSubnets(saved); err != nil {
		return fmt.Errorf("the snapshot: %w", err)
	}
	opts.Catalog, s.SpotPriceFactors = saved.Inventory.Catalog, nil
	if s.Commitments == nil {
		if s.Commitments, err = savedCommitments(saved); err != nil {
			s.Commitments = nil
			w.warn(fmt.Sprintf("the account has no commitments, since the snapshot's cannot be rebuilt: %v", err))
		}
	}
	if w.account, err = account.New(&s, opts); err == nil {
		account.AddCommitments(w.account, s.Commitments, saved.Time, w.warn)
	}
	return err
}

func (w *world) warn(text string) {
	if w.onWarning != nil && !w.warned[text] {
		w.warned[text] = true
		w.onWarning(text)
	}
}

// Name implements [scenario.World].
func (*world) Name() string { return "simulator" }

// Advance implements [scenario.World]. It stops after the first instant in which the cluster changes.
func (w *world) Advance(ctx context.Context, limit time.Duration) error {
	end, edits := w.Now().Add(limit), w.cluster.Edits()
	for ctx.Err() == nil && w.cluster.Edits() == edits {
		if !w.Step(end) {
			break
		}
	}
	return ctx.Err()
}

// Observe implements [scenario.World].
func (w *world) Observe() *scenario.Observation {
	o := w.cluster.Observe()
	o.JoinFailure = w.nodes.JoinFailure()
	account.Observe(w.account, o)
	w.bound.Observe(o)
	return o
}

// Do implements [scenario.World]. What follows at once from a step is part of it.
func (w *world) Do(_ context.Context, step *scenario.Step) (end func() error, err error) {
	defer w.Step(w.Now())
	switch {
	case step.Apply != nil:
		return nil, w.apply(step.Apply)
	case step.Scale != nil:
		return nil, w.cluster.Scale(step.Scale)
	case step.Patch != nil:
		return nil, w.cluster.Patch(step.Patch)
	case step.Delete != nil:
		objects, err := w.cluster.Find(*step.Delete)
		for _, object := range objects {
			w.cluster.Delete(object)
		}
		return nil, err
	case step.Drain != nil:
		return nil, w.cluster.Drain(step.Drain.Node)
	case step.Interrupt != nil:
		return w.interrupt(step, step.Interrupt.Notice)
	case step.ReclaimSpotPool != nil:
		return w.interrupt(step, step.ReclaimSpotPool.Notice)
	case step.Restart != nil:
		w.restart(step.Restart)
		return nil, nil
	case step.StopController != nil:
		resume := w.stopController(step.StopController.Kill)
		return func() error { resume(); return nil }, nil //nolint:unparam // the signature is the scenario's
	case step.Outage != nil:
		return w.outage(step)
	case step.ZoneFailure != nil:
		return w.failZone(step.ZoneFailure.Zone), nil
	case step.SlowPods != nil:
		remove := w.nodes.SlowPods(step.SlowPods)
		return func() error { remove(); return nil }, nil //nolint:unparam // the signature is the scenario's
	}
	return account.Do(w.account, step)
}

// makesNoPods lists the kinds that are not modelled and need no warning.
var makesNoPods = []string{
	"CustomResourceDefinition", "ServiceAccount", "Secret", "Role", "RoleBinding", "ClusterRole", "ClusterRoleBinding", "Ingress", "NetworkPolicy",
	"HorizontalPodAutoscaler", // The scenario's runner plays its controller.
}

func (w *world) apply(manifests []scenario.Manifest) error {
	objects, err := w.scenario.Objects(manifests)
	if err != nil {
		return err
	}
	for _, object := range objects {
		if kind := object.GetKind(); !kube.Models(kind) && !slices.Contains(makesNoPods, kind) {
			w.warn("objects of kind " + kind + " have no effect in the simulator")
		}
		if own := w.controller.options.Namespace; object.GetKind() == "ConfigMap" && object.GetName() == scenario.CommitmentsConfigMap && object.GetNamespace() != own {
			w.warn("the ConfigMap " + object.GetName() + " has no effect outside the controller's namespace, " + own)
		}
	}
	return w.cluster.Apply(objects)
}

func (w *world) interrupt(step *scenario.Step, notice scenario.Duration) (end func() error, err error) {
	end, err = account.Do(w.account, step)
	for _, instance := range w.account.Instances() {
		if instance.Interrupted {
			w.After(notice.Std(), func() { w.nodes.Check(instance.ID) })
		}
	}
	return end, err
}

func (w *world) restart(r *scenario.Restart) {
	if r.Program == scenario.ProgramAPIServer {
		w.server.Restart(apiServerRestartTime)
	} else {
		w.stopController(r.Kill)()
	}
}

func (w *world) outage(step *scenario.Step) (end func() error, err error) {
	endForController := w.outages.Add(step.Outage)
	endForNodes, err := account.Do(w.account, step)
	return func() error {
		endForController()
		return endForNodes()
	}, err
}

func (w *world) failZone(zone string) (end func() error) {
	w.nodes.AddZoneFailures(zone, 1)
	endOutage := w.outages.FailZone(zone)
	return func() error {
		w.nodes.AddZoneFailures(zone, -1)
		endOutage()
		return nil
	}
}

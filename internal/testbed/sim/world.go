package sim

import (
	"context"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/spf13/pflag"

	"github.com/dovetail-autoscaler/dovetail/internal/cluster/snapshot"
	"github.com/dovetail-autoscaler/dovetail/internal/controller/runtime/options"
	"github.com/dovetail-autoscaler/dovetail/internal/frontend/capture"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/lowerbound"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/scenario"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/scenario/stage"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/sim/autoscaler"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/sim/eventqueue"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/sim/kube"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/sim/machines"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/ec2"
)

const (
	// EC2's delays are those of the sandbox, so that results can be compared.
	stateChangeTime = time.Second
	freeCountLag    = 3 * time.Second
	// A controller that was killed waits for its predecessor's lease to lapse.
	restartTime, leaseTime = 2 * time.Second, 15 * time.Second
)

// A world is a [scenario.World] in virtual time.
type world struct {
	*eventqueue.Queue
	scenario   *scenario.Scenario
	account    *ec2.Account
	cluster    *kube.Cluster
	bound      *lowerbound.Tracker
	machines   *machines.Fleet
	autoscaler *autoscaler.Autoscaler

	onWarning func(string)
	warned    map[string]bool
}

func newWorld(s *scenario.Scenario, opts Options) (*world, error) {
	w := &world{Queue: eventqueue.New(opts.Start), scenario: s, onWarning: opts.Warn, warned: map[string]bool{}}
	if opts.From != nil {
		w.Queue = eventqueue.New(opts.From.Time.Add(-warmUp))
	}
	settings, err := controllerSettings(s.Controller)
	if err != nil {
		return nil, fmt.Errorf("controller: %w", err)
	}
	for _, warning := range settings.Warnings {
		w.warn(warning)
	}
	if s.Controller.ServiceAccount != "" {
		w.warn("controller.serviceAccount has no effect: the simulator has no RBAC")
	}
	if err := w.openAccount(opts.From); err != nil {
		return nil, err
	}
	store := snapshot.NewStore()
	w.cluster = kube.New(w.Queue, uint64(s.Seed)) //nolint:gosec // Any bits make a seed.
	w.cluster.Warn = w.warn
	w.bound = lowerbound.New(w.account)
	w.cluster.Watch(func(object kube.Object, gone bool) { w.bound.Set(object, gone) })
	if s.Nodes.LocalVolumes != nil {
		w.cluster.PublishLocalVolumes(int(*s.Nodes.LocalVolumes))
	}
	w.machines = machines.New(machines.Options{Clock: w.Queue, Account: w.account, Cluster: w.cluster, Behaviour: s.Nodes, Warn: w.warn})
	w.autoscaler = autoscaler.Start(autoscaler.Options{
		Clock: w.Queue, Cluster: w.cluster, Account: w.account, Machines: w.machines, Store: store, Settings: settings, Planner: opts.Planner.OrDefault(),
	})
	if opts.From != nil {
		if len(s.Controller.Args)+len(s.Controller.Env) == 0 {
			store.SetOptions(opts.From.Settings.Planner)
			store.SetForecastOptions(opts.From.Settings.Forecast)
		}
		if err := w.resume(opts.From); err != nil {
			return nil, fmt.Errorf("the snapshot: %w", err)
		}
	}
	return w, w.apply(s.Manifests)
}

// openAccount takes the region from the saved cluster, if there is one, and else from the scenario.
func (w *world) openAccount(saved *capture.Capture) (err error) {
	opts := ec2.Options{Clock: w.Queue, PendingFor: stateChangeTime, ShutdownFor: stateChangeTime, FreeCountLag: freeCountLag}
	if saved == nil {
		w.account, err = stage.NewAccount(w.scenario, opts)
		return err
	}
	s := *w.scenario
	if s.Subnets, err = savedSubnets(saved); err != nil {
		return fmt.Errorf("the snapshot: %w", err)
	}
	opts.Catalog, s.SpotPriceFactors = saved.Inventory.Catalog, nil
	if w.account, err = stage.NewAccount(&s, opts); err == nil {
		setSpotPrices(w.account, opts.Catalog)
	}
	return err
}

// controllerSettings reads flags and variables as the controller does.
func controllerSettings(c scenario.Controller) (settings options.Options, err error) {
	flags := pflag.NewFlagSet("controller", pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	settings.Bind(flags)
	if err := flags.Parse(c.Args); err != nil {
		return settings, err
	}
	err = settings.Complete(flags, func(name string) string {
		if value, ok := c.Env[name]; ok {
			return value
		}
		return map[string]string{"CLUSTER_NAME": scenario.ClusterName, "INTERRUPTION_QUEUE": scenario.ClusterName}[name]
	})
	return settings, err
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
	w.autoscaler.Observe(o)
	stage.Observe(w.account, o)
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
		return nil, w.interrupt(step)
	case step.Restart != nil:
		w.restart(step.Restart)
		return nil, nil
	case step.StopController != nil:
		start := w.autoscaler.Stop()
		return func() error { w.After(downtime(step.StopController.Kill), start); return nil }, nil //nolint:unparam // the signature is the scenario's
	case step.Price != nil:
		w.autoscaler.Reprice()
	case step.Outage != nil:
		return w.outage(step)
	case step.ZoneFailure != nil:
		return w.failZone(step.ZoneFailure.Zone), nil
	}
	return stage.Do(w.account, step)
}

// makesNoPods lists the kinds that are not modelled and need no warning.
var makesNoPods = []string{
	"CustomResourceDefinition", "Service", "ServiceAccount", "Secret", "Role", "RoleBinding", "ClusterRole", "ClusterRoleBinding", "Ingress", "NetworkPolicy",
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
	}
	return w.cluster.Apply(objects)
}

func (w *world) interrupt(step *scenario.Step) error {
	_, err := stage.Do(w.account, step)
	for _, instance := range w.account.Instances() {
		if instance.Interrupted {
			w.autoscaler.Check(instance.ID)
			w.After(step.Interrupt.Notice.Std(), func() {
				w.machines.Check(instance.ID)
				w.autoscaler.Check(instance.ID)
			})
		}
	}
	return err
}

// restart treats an API server's restart as the controller's, which can do nothing meanwhile.
func (w *world) restart(r *scenario.Restart) { w.After(downtime(r.Kill), w.autoscaler.Stop()) }

func downtime(killed bool) time.Duration {
	if killed {
		return leaseTime
	}
	return restartTime
}

func (w *world) outage(step *scenario.Step) (end func() error, err error) {
	endForController := w.autoscaler.AddOutage(step.Outage)
	endForNodes, err := stage.Do(w.account, step)
	return func() error {
		endForController()
		return endForNodes()
	}, err
}

func (w *world) failZone(zone string) (end func() error) {
	w.machines.SetZoneFailed(zone, true)
	endOutage := w.autoscaler.AddOutage(&scenario.Outage{Calls: scenario.Patterns{"ec2:DescribeInstances"}})
	return func() error {
		w.machines.SetZoneFailed(zone, false)
		endOutage()
		return nil
	}
}

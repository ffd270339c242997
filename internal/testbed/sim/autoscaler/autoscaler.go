// Package autoscaler plays Dovetail's controllers in a simulated cluster.
//
// It feeds every object to a [snapshot.Store], asks the planner, and applies
// the plan. Like the controllers it holds no policy: the rules for claims,
// drains, user data and cool-downs are the ones that they call. What it models
// is their timing, and which of their AWS calls an outage stops. Writes to
// Kubernetes take no time and never fail, and nothing is lost in a restart.
package autoscaler

import (
	"time"

	corev1 "k8s.io/api/core/v1"

	awsv1 "github.com/dovetail-autoscaler/dovetail/api/aws/v1"
	karpv1 "github.com/dovetail-autoscaler/dovetail/api/karpenter/v1"
	"github.com/dovetail-autoscaler/dovetail/internal/cloud"
	"github.com/dovetail-autoscaler/dovetail/internal/cluster/snapshot"
	"github.com/dovetail-autoscaler/dovetail/internal/controller/runtime/options"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner"
	"github.com/dovetail-autoscaler/dovetail/internal/interval"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/scenario"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/sim/eventqueue"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/sim/kube"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/sim/machines"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/ec2"
)

// Options are an autoscaler's surroundings.
type Options struct {
	Clock    *eventqueue.Queue
	Cluster  *kube.Cluster
	Account  *ec2.Account
	Machines *machines.Fleet
	// Store must be new. The cluster may use it for admission.
	Store    *snapshot.Store
	Settings options.Options
	Planner  planner.Entrypoints
}

// An Autoscaler is one controller process.
type Autoscaler struct {
	Options
	// stops counts the reasons for which the process is down.
	stops   int
	outages []*scenario.Outage

	memory    model.Memory
	inventory cloud.Inventory
	sources   []*source
	counts    *source
	// pricesRead reports that the inventory has the account's spot prices.
	pricesRead bool
	// busyUntil is when subnets go back to being read at their usual pace.
	busyUntil time.Time
	classes   *eventqueue.Timer
	// validations is by the name of the class.
	validations map[string]validation

	loops []*loop
	batch batch
	// told holds the events of each loop's last pass, which are not repeated.
	told map[string]map[notice]bool

	claims     map[*karpv1.NodeClaim]*claim
	byInstance map[string]*claim
	// occupying and unplaced hold the pods last seen on a node, and unschedulable.
	occupying, unplaced map[*corev1.Pod]bool
}

// Start starts an autoscaler on a cluster that is still empty.
func Start(opts Options) *Autoscaler {
	a := &Autoscaler{
		Options: opts, told: map[string]map[notice]bool{}, validations: map[string]validation{},
		claims: map[*karpv1.NodeClaim]*claim{}, byInstance: map[string]*claim{},
		occupying: map[*corev1.Pod]bool{}, unplaced: map[*corev1.Pod]bool{},
	}
	a.Store.SetOptions(a.Settings.Planner())
	a.Store.SetForecastOptions(a.Settings.Forecast())
	a.remember(func(m *model.Memory) { m.Disruption.TakenOver = a.Clock.Now() })
	a.classes = a.Clock.NewTimer(a.resolveClasses)
	a.addLoop(func(s *model.Snapshot) (time.Time, time.Duration) {
		plan := a.Planner.Provision(s)
		return plan.RequeueAt, a.provision(s, plan)
	})
	a.addLoop(func(s *model.Snapshot) (time.Time, time.Duration) {
		plan := a.Planner.Disrupt(s)
		return plan.RequeueAt, a.disrupt(s, plan)
	})
	a.addLoop(func(s *model.Snapshot) (time.Time, time.Duration) {
		plan := a.Planner.Addresses(s)
		return plan.RequeueAt, a.relieve(s, plan)
	})
	a.followSources()
	a.Cluster.Watch(a.watch)
	return a
}

// Stop stops the process, and returns what starts it again.
func (a *Autoscaler) Stop() (start func()) {
	a.stops++
	return func() {
		a.stops--
		for _, s := range a.sources {
			s.alarm.In(0)
		}
		a.classes.In(0)
		for _, object := range kube.List[*karpv1.NodeClaim](a.Cluster, karpv1.KindNodeClaim) {
			a.claims[object].alarm.In(0)
		}
		for _, l := range a.loops {
			l.wake = a.Clock.Now()
		}
		a.poke()
	}
}

func (a *Autoscaler) down() bool { return a.stops > 0 }

func (a *Autoscaler) watch(object kube.Object, gone bool) {
	if gone {
		a.Store.Delete(object)
	} else {
		a.Store.Set(object)
	}
	switch o := object.(type) {
	case *corev1.Pod:
		a.notePod(o, gone)
	case *corev1.Node:
		if c := a.byInstance[kube.InstanceID(o.Spec.ProviderID)]; c != nil {
			c.node = o
			c.alarm.In(0)
		}
	case *karpv1.NodeClaim:
		a.noteClaim(o, gone)
	case *awsv1.EC2NodeClass, *karpv1.NodePool:
		a.classes.In(0)
	}
	a.poke()
}

func (a *Autoscaler) remember(change func(*model.Memory)) {
	change(&a.memory)
	a.Store.SetMemory(a.memory)
	a.poke()
}

func (a *Autoscaler) cool(cooldowns []model.Cooldown) {
	if len(cooldowns) > 0 {
		a.remember(func(m *model.Memory) { *m = m.Cooled(cooldowns, a.Clock.Now()) })
	}
}

// Observe overwrites the claims and pools of an observation, whose objects lack the conditions that it reads.
func (a *Autoscaler) Observe(o *scenario.Observation) {
	o.Claims = nil
	for _, object := range kube.List[*karpv1.NodeClaim](a.Cluster, karpv1.KindNodeClaim) {
		claim := scenario.ClaimOf(object)
		claim.RemovalReason = a.claims[object].removalReason()
		o.Claims = append(o.Claims, claim)
	}
	var pools []scenario.Pool
	for _, pool := range a.Store.Snapshot(a.Clock.Now()).Pools {
		seen := scenario.Pool{Name: pool.Name, Ready: pool.NotReady == nil}
		if !seen.Ready {
			seen.Problem = pool.NotReady.Message()
		}
		pools = append(pools, seen)
	}
	o.SetPools(pools)
}

// A loop decides one scope when the cluster has changed, or its last plan asked.
type loop struct {
	// apply returns how long to rest before a change brings the next pass.
	apply        func(*model.Snapshot) (time.Time, time.Duration)
	alarm        *eventqueue.Timer
	generation   uint64
	wake, rested time.Time
}

func (a *Autoscaler) addLoop(apply func(*model.Snapshot) (time.Time, time.Duration)) {
	l := &loop{apply: apply}
	l.alarm = a.Clock.NewTimer(func() { a.pass(l) })
	a.loops = append(a.loops, l)
}

func (a *Autoscaler) poke() {
	soon := a.Clock.Now().Add(interval.Tick)
	for _, l := range a.loops {
		l.alarm.By(latest(soon, l.rested))
	}
}

func (a *Autoscaler) pass(l *loop) {
	if a.down() {
		return
	}
	now := a.Clock.Now()
	if due := !l.wake.IsZero() && !l.wake.After(now); !due && a.Store.Generation() == l.generation {
		l.alarm.By(l.wake)
		return
	}
	s, generation := a.Store.Versioned(now)
	l.rested = now.Add(time.Hour)
	wake, rest := l.apply(s)
	l.generation, l.wake = generation, wake
	if !l.wake.IsZero() {
		l.wake = latest(l.wake, now.Add(interval.Tick))
	}
	// Its own writes must find the loop resting, and only the pass knows for how long.
	l.rested = now.Add(rest)
	l.alarm.By(l.wake)
	l.alarm.By(l.rested)
}

func latest(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

// A notice is an event that is yet to be worded.
type notice struct {
	kind, reason string
	// prefix goes before the cause's message.
	prefix string
	cause  model.Cause
}

// tell records the events that the scope's last pass did not.
func (a *Autoscaler) tell(scope string, notices []notice) {
	current := make(map[notice]bool, len(notices))
	for _, n := range notices {
		if !current[n] && !a.told[scope][n] {
			a.Cluster.Record(&corev1.Pod{}, n.kind, n.reason, n.prefix+n.cause.Message())
		}
		current[n] = true
	}
	a.told[scope] = current
}

func noticesOf(from []model.Notice) []notice {
	notices := make([]notice, len(from))
	for i, n := range from {
		notices[i] = notice{n.Kind, string(n.Cause.Reason), "", n.Cause}
	}
	return notices
}

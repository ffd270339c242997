package health_test

import (
	"encoding/json"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/plantest"
)

// A loop applies plans as a controller would. Its nodes do nothing unless told to.
type loop struct {
	*model.Snapshot
	t *testing.T
	// plan is the last one, and bought every node so far.
	plan   model.ProvisionPlan
	bought []*model.Node
}

func newLoop(t *testing.T, pool *plantest.PoolBuilder, pods ...*model.Pod) *loop {
	l := &loop{Snapshot: plantest.Cluster(pool), t: t}
	l.Pending = pods
	return l
}

// settle plans until there is nothing to do, and returns the nodes that it bought.
func (l *loop) settle() []*model.Node {
	l.t.Helper()
	before := len(l.bought)
	for range 10 {
		l.plan = planner.Provision(l.Snapshot)
		if l.plan.Observations == nil && len(l.plan.Launches)+len(l.plan.Removals) == 0 {
			return l.bought[before:]
		}
		if l.plan.Observations != nil {
			l.Memory.Observations = stored(l.t, *l.plan.Observations)
		}
		for _, removal := range l.plan.Removals {
			l.remove(removal.Node)
		}
		had := len(l.Nodes)
		l.Snapshot = plantest.Launched(l.Snapshot, l.plan)
		for _, n := range l.Nodes[had:] {
			n.InstanceID, l.bought = "i-"+n.Claim, append(l.bought, n)
		}
	}
	l.t.Fatal("the plans do not come to rest")
	return nil
}

func stored(t *testing.T, e model.Observations) (loaded model.Observations) {
	data, err := json.Marshal(e)
	if err == nil {
		err = json.Unmarshal(data, &loaded)
	}
	if err != nil {
		t.Fatal(err)
	}
	return loaded
}

// buyOne settles, and fails unless that buys exactly one node.
func (l *loop) buyOne() *model.Node {
	l.t.Helper()
	nodes := l.settle()
	if len(nodes) != 1 {
		l.t.Fatalf("bought %d nodes, want 1; pending: %v", len(nodes), l.plan.Unschedulable)
	}
	return nodes[0]
}

// awaitAction advances the time as the plans ask, until one has a node to buy or remove.
func (l *loop) awaitAction() (slept time.Duration) {
	l.t.Helper()
	for plan, start := l.plan, l.Now; plan.RequeueAt.After(l.Now); {
		l.Now = plan.RequeueAt
		if plan = planner.Provision(l.Snapshot); len(plan.Launches)+len(plan.Removals) > 0 {
			return l.Now.Sub(start)
		}
	}
	l.t.Fatal("the plan asks for no further look")
	return 0
}

func (l *loop) remove(n *model.Node) {
	l.Nodes = slices.DeleteFunc(slices.Clone(l.Nodes), func(other *model.Node) bool { return other.Claim == n.Claim })
}

func (l *loop) join(n *model.Node, phase model.Phase) {
	l.Now = l.Now.Add(time.Minute)
	n.Name, n.Phase, n.ReadySince, n.QuietSince = n.Claim, phase, l.Now, l.Now
	n.Capacity, n.Allocatable = maps.Clone(n.Capacity), maps.Clone(n.Allocatable)
}

// bind runs the first pending pod on a node.
func (l *loop) bind(n *model.Node) { n.Pods, l.Pending = append(n.Pods, l.Pending[0]), l.Pending[1:] }

func (l *loop) noticed(reason model.Reason) bool {
	return slices.ContainsFunc(l.plan.Notices, func(n model.Notice) bool { return n.Cause.Reason == reason })
}

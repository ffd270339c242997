package scheduling

import (
	"github.com/bits-and-blooms/bitset"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/address"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/packing"
)

// A run is one attempt at a request. All that it changes is its own.
type run struct {
	*Scheduler
	request    Request
	cohorts    []*cohort
	softTaints bool

	// These are by host.
	leaving, closed []bool
	free            []packing.Vector

	tallies   []*tally
	tallyOf   map[tallyKey]*tally
	repelling map[repeller]bool
	// hostDomains caches the domains that hosts make, by eligibility and key.
	hostDomains map[tallyKey][]string

	// steps is in an order in which the scheduler could bind the pods.
	steps []*step
	lots  []*lot
	// bundles holds the lots that other pods may join.
	bundles []*lot
	// spreadBundles holds the bundles that [Request.spreadNodes] asks for.
	spreadBundles map[*bitset.BitSet][]*lot
	// relaxed counts the pods for which a preference was given up, once for each.
	relaxed int
	// load is the bulk sent to each cell.
	load       map[*cell]int64
	book       *address.Allocator
	lazyDemand packing.Vector
	// hindsight marks a run that only explains a pod which another run has placed.
	hindsight bool

	lazyLedger  *ledger
	lazyForSale *bitset.BitSet
	nodes       []*newNode
	launches    []model.Launch

	standings map[*pool]poolStanding
	// moved reports that a node changed its zone for balance.
	moved   bool
	notices []model.Notice
}

// A step is one pod's place: a host, or a lot and then the node bought for it.
type step struct {
	pod    *model.Pod
	cohort *cohort
	host   *host
	// promised marks a seat that an earlier decision or the scheduler chose.
	promised bool
	cell     *cell
	node     *newNode
	// void marks a step that the replay found the scheduler would not take.
	void bool
}

func (s *step) placed() bool { return !s.void && (s.host != nil || s.node != nil) }

func (w *Scheduler) newRun(request Request, lessons lessons) *run {
	r := &run{
		Scheduler:   w,
		request:     request,
		book:        w.Addresses().NewAllocator(request.stance),
		cohorts:     w.gather(request.Pods),
		softTaints:  w.hasSoftTaints(),
		leaving:     make([]bool, len(w.hosts)),
		closed:      make([]bool, len(w.hosts)),
		free:        make([]packing.Vector, len(w.hosts)),
		tallyOf:     map[tallyKey]*tally{},
		repelling:   map[repeller]bool{},
		hostDomains: map[tallyKey][]string{},
		load:        map[*cell]int64{},
	}
	for _, n := range request.Leaving {
		r.leaving[w.hostOf[n].index] = true
	}
	for i, h := range w.hosts {
		r.leaving[i] = r.leaving[i] || !h.Deleted.IsZero()
		r.closed[i] = r.leaving[i] || request.SkipNode != nil && request.SkipNode(h.Node)
		r.free[i] = h.free
	}
	for _, c := range r.cohorts {
		c.lesson = lessons.of(c.PodSpec)
		r.relaxed += oneIf(c.lesson.withoutPreferences) * len(c.waiting)
		c.held = request.held[c.PodSpec]
	}
	r.compile()
	return r
}

func (r *run) tally(key tallyKey) *tally {
	t := r.tallyOf[key]
	if t == nil {
		t = &tally{tallyKey: key, tag: packing.Tag(len(r.tallies))}
		r.tallyOf[key] = t
		r.tallies = append(r.tallies, t)
	}
	return t
}

func (r *run) execute() {
	r.keepPromises()
	r.assign()
	r.buy()
	r.spreadOverZones()
	r.spreadOverPartitions()
	r.replay()
}

// next takes the cohort's oldest waiting pod and gives it a step.
func (r *run) next(c *cohort, s step) *step {
	s.pod, s.cohort, c.waiting = c.waiting[0], c, c.waiting[1:]
	r.steps = append(r.steps, &s)
	return &s
}

func (r *run) placedCount() int {
	n := 0
	for _, s := range r.steps {
		n += oneIf(s.placed())
	}
	return n
}

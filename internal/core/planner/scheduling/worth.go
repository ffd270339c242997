package scheduling

import (
	"math"
	"slices"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/packing"
)

// An CostEstimator puts a rough price on pods, thousands of times faster than
// [Scheduler.Place]. It heeds sizes, labels and taints, and no topology.
//
// A tariff is a way to add a pod's resources up to one number. At the lowest
// price that any node asks for that number, the pods on a node never come to
// more than the node costs; so the highest total over several tariffs is a floor.
type CostEstimator struct {
	world   *Scheduler
	tariffs [][]float64
	// rates holds, by tariff, the lowest price of one unit within a reach.
	rates  map[*reach][]float64
	shapes map[*model.PodSpec]*appraisal
	// takers holds the running nodes that are open to pods.
	takers []*host
}

type appraisal struct {
	size  packing.Vector
	reach *reach
	// worth is by tariff.
	worth []float64
	// skipped counts the first takers, which are known to have no room for one pod.
	skipped int
}

// coresPerGiB lists the exchange rates tried. EC2's own is near 0.12.
var coresPerGiB = []float64{0, 0.03, 0.06, 0.08, 0.1, 0.12, 0.14, 0.17, 0.22, 0.3, 0.5}

// CostEstimator returns an appraiser for the world's pods.
func (w *Scheduler) CostEstimator() *CostEstimator {
	a := &CostEstimator{world: w, rates: map[*reach][]float64{}, shapes: map[*model.PodSpec]*appraisal{}}
	a.takers = slices.DeleteFunc(slices.Clone(w.hosts), func(h *host) bool { return !h.open() || !h.Deleted.IsZero() })
	for _, cores := range coresPerGiB {
		tariff := make([]float64, len(w.dims))
		tariff[dimCPU], tariff[dimMemory] = 1.0/1000, cores/(1<<30)
		a.tariffs = append(a.tariffs, tariff)
	}
	for d := dimMemory; d < len(w.dims); d++ {
		tariff := make([]float64, len(w.dims))
		tariff[d] = 1
		a.tariffs = append(a.tariffs, tariff)
	}
	return a
}

// LowerBound returns a price below which no new nodes hold the pods.
func (a *CostEstimator) LowerBound(pods []*model.Pod) float64 {
	totals := make([]float64, len(a.tariffs))
	for _, p := range pods {
		for t, worth := range a.of(p.Spec).worth {
			totals[t] += worth
		}
	}
	return slices.Max(totals)
}

// Overflow returns the pods that are left when each in turn takes the first
// running node that has room for it and is not closed.
func (a *CostEstimator) Overflow(pods []*model.Pod, closed func(*model.Node) bool) []*model.Pod {
	var left []*model.Pod
	free := map[*host]packing.Vector{}
	// passed counts, by shape, the hosts that have turned out to be closed or full.
	passed := map[*appraisal]int{}
	for _, p := range pods {
		s := a.of(p.Spec)
		hosts := a.hostsFor(s)[passed[s]:]
		i := slices.IndexFunc(hosts, func(h *host) bool {
			return s.fits(h) && (free[h] == nil || free[h].Holds(s.size)) && !closed(h.Node)
		})
		if i < 0 {
			passed[s] += len(hosts)
			left = append(left, p)
			continue
		}
		passed[s] += i
		h := hosts[i]
		if free[h] == nil {
			free[h] = slices.Clone(h.free)
		}
		free[h].Add(s.size, -1)
	}
	return left
}

// NodesWithRoom returns those of the nodes that have room for any of the pods.
func (a *CostEstimator) NodesWithRoom(pods []*model.Pod, nodes []*model.Node) []*model.Node {
	var shapes []*appraisal
	seen := map[*appraisal]bool{}
	for _, p := range pods {
		if s := a.of(p.Spec); !seen[s] {
			seen[s], shapes = true, append(shapes, s)
		}
	}
	return slices.DeleteFunc(slices.Clone(nodes), func(n *model.Node) bool {
		h := a.world.hostOf[n]
		return !slices.ContainsFunc(shapes, func(s *appraisal) bool { return s.fits(h) })
	})
}

func (s *appraisal) fits(h *host) bool { return h.free.Holds(s.size) && s.reach.includes(h) }

// hostsFor returns the takers from the first that has room for one pod.
func (a *CostEstimator) hostsFor(s *appraisal) []*host {
	for s.skipped < len(a.takers) && !s.fits(a.takers[s.skipped]) {
		s.skipped++
	}
	return a.takers[s.skipped:]
}

func (a *CostEstimator) of(shape *model.PodSpec) *appraisal {
	s := a.shapes[shape]
	if s == nil {
		s = &appraisal{size: a.world.info(shape).size, reach: a.world.reachOf(shape)}
		for t, rate := range a.ratesIn(s.reach) {
			s.worth = append(s.worth, rate*units(a.tariffs[t], s.size))
		}
		a.shapes[shape] = s
	}
	return s
}

func (a *CostEstimator) ratesIn(r *reach) []float64 {
	if rates := a.rates[r]; rates != nil {
		return rates
	}
	m := a.world.market()
	rates := slices.Repeat([]float64{math.Inf(1)}, len(a.tariffs))
	// Offers are sorted by price, so only a pool's first offer of a type matters.
	type product struct {
		pool *pool
		kind *model.InstanceType
	}
	seen := map[product]bool{}
	for i := range m.and(r.offers(), m.available).EachSet() {
		key := product{m.offers[i].pool, m.offers[i].kind}
		if seen[key] {
			continue
		}
		seen[key] = true
		for t, tariff := range a.tariffs {
			if room := units(tariff, m.priced[i].Room); room > 0 {
				rates[t] = min(rates[t], m.priced[i].Price/room)
			}
		}
	}
	for t, rate := range rates {
		if math.IsInf(rate, 1) {
			rates[t] = 0
		}
	}
	a.rates[r] = rates
	return rates
}

func units(tariff []float64, amounts packing.Vector) float64 {
	total := 0.0
	for d, weight := range tariff {
		total += weight * float64(amounts[d])
	}
	return total
}

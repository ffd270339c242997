package consolidation

import (
	"time"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/cost"
)

// work is what a node's pods would lose that may well finish by themselves. It does not keep the
// node in the target fleet, so the node is steered and gets no new pods. But it is evicted only
// once waiting has cost as much as the work is worth.
type work struct {
	pods int
	// worth is in dollars, and grows by rate every hour.
	worth, rate float64
}

// priceHarm adds what a candidate's evictions would cost in downtime and lost work.
func (s *search) priceHarm(c *Candidate) {
	if s.Options.NoProtection {
		return
	}
	for _, pod := range c.LastReady {
		c.evictions += cost.Downtime(pod, c.pool.Pool)
	}
	for i, pod := range c.Movable {
		if !pod.Spec.RunsToCompletion() {
			continue
		}
		rate := cost.WorkRate(pod, c.pool.Pool, s.Estimator.LowerBound(c.Movable[i:i+1]))
		switch worth := rate * max(0, s.Now.Sub(pod.Started).Hours()); {
		case rate == 0:
		case s.watched() && cost.MayEndSoon(pod, s.Now):
			c.work = work{c.work.pods + 1, c.work.worth + worth, c.work.rate + rate}
			s.requeueAt(pod.Started.Add(cost.Horizon))
		default:
			c.evictions += worth
		}
	}
}

// awaitWork holds back the leaving nodes whose work is worth more than waiting has cost.
func (s *search) awaitWork() {
	for _, st := range s.steps {
		for _, c := range st.nodes {
			short := c.work.worth + c.evictions - c.leaving.Lost
			if c.work.pods == 0 || short <= 0 {
				continue
			}
			c.Ready = false
			c.Cause = model.Cause{Reason: model.WorkInProgress, Have: int64(c.work.pods), Figures: model.Figures{Cost: c.work.worth, Lost: c.leaving.Lost}}
			if gain := c.leaving.Rate - c.work.rate; short < gain*cost.Horizon.Hours() {
				c.Cause.Until = s.Now.Add(time.Duration(short/gain*float64(time.Hour)) + time.Second).Truncate(time.Second)
				s.requeueAt(c.Cause.Until)
			}
		}
	}
}

package planner

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	awsv1 "github.com/dovetail-autoscaler/dovetail/api/aws/v1"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/bill"
)

// Costs are prices of the whole fleet, in dollars an hour.
type Costs struct {
	// CurrentBill is the bill now, and PlannedBill that after the preview's launches and removals.
	// EventualBill is that of [Preview.WithoutWaits], or PlannedBill if that is lower.
	CurrentBill, PlannedBill, EventualBill model.Bill
	// Unused says what keeps the planned fleet from using each commitment that it leaves over.
	// Each cause's Subject is the commitment's name.
	Unused []model.Cause
	// LowerBound is a bill below which no fleet could run the same pods. It is at most EventualBill.
	LowerBound float64
	// Requirements has a [model.CostlyRequirement] for each requirement of a pool that
	// raises the lower bound by more than 2%.
	Requirements []model.Cause
}

// Costs prices the preview. That takes several more runs of the planner.
func (p *Preview) Costs() Costs {
	c := Costs{CurrentBill: bill.Of(p.Snapshot, p.Snapshot.Nodes, nil), PlannedBill: p.plannedBill(), LowerBound: p.Provision.LowerBound}
	c.EventualBill = c.PlannedBill
	if hasNodeClaims(p.Snapshot) {
		if eventual := p.WithoutWaits().plannedBill(); eventual.Total < c.PlannedBill.Total {
			c.EventualBill = eventual
		}
		c.LowerBound = LowerBound(p.Snapshot)
		c.Requirements = costlyRequirements(p.Snapshot, c.LowerBound)
	}
	owed := bill.Of(p.Snapshot, nil, nil).Total
	c.LowerBound, c.Unused = min(max(owed, c.LowerBound), c.EventualBill.Total), p.explainUnused(c.PlannedBill, c.EventualBill)
	return c
}

func (p *Preview) plannedBill() model.Bill { return bill.Of(p.Snapshot, p.Staying(), p.Launches()) }

// widenableLabels lists the labels on which a pool could allow more values without
// its pods needing other images.
var widenableLabels = []string{
	corev1.LabelInstanceTypeStable, awsv1.LabelInstanceFamily, awsv1.LabelInstanceSize, awsv1.LabelInstanceCategory,
	awsv1.LabelInstanceGeneration, awsv1.LabelInstanceCPU, awsv1.LabelInstanceMemory, awsv1.LabelInstanceCPUManufacturer,
	model.LabelCapacityType,
}

const (
	// mostTrials bounds the requirements that are tried, and trialPods the pods that
	// all those trials place together.
	mostTrials, trialPods = 40, 200_000
	// noticeable is the least share of the lower bound that a requirement must cost to be listed.
	noticeable = 0.02
)

// costlyRequirements finds what the pools' requirements cost, by working out the
// lower bound without each in turn.
func costlyRequirements(s *model.Snapshot, bound float64) []model.Cause {
	pods, inUse := len(s.Pending), map[string]bool{}
	for _, n := range s.Nodes {
		pods, inUse[n.Pool] = pods+len(n.Pods), true
	}
	var causes []model.Cause
	podsLeft := trialPods
	for p, pool := range s.Pools {
		for r, requirement := range pool.Requirements {
			if !inUse[pool.Name] || pool.Replicas != nil || !slices.Contains(widenableLabels, requirement.Key) {
				continue
			}
			if podsLeft -= max(pods, trialPods/mostTrials); podsLeft < 0 {
				return causes
			}
			trial, wider := *s, *pool
			wider.Requirements = slices.Delete(slices.Clone(pool.Requirements), r, r+1)
			trial.Pools = slices.Replace(slices.Clone(trial.Pools), p, p+1, &wider)
			if saving := bound - LowerBound(&trial); saving > noticeable*bound {
				causes = append(causes, model.Cause{Reason: model.CostlyRequirement, Pool: pool.Name, Detail: requirement.String(), Figures: model.Figures{Saving: saving}})
			}
		}
	}
	return causes
}

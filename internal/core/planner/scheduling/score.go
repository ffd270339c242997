package scheduling

import (
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

// spreadByDefault lists the owners whose pods the scheduler spreads unasked.
var spreadByDefault = []model.OwnerKind{model.OwnerDeployment, model.OwnerStatefulSet, "ReplicaSet", "ReplicationController"}

// choose returns the berth that scores highest. Each plugin gives 0 to 1, times its default weight.
func (r *rehearsal) choose(c *cohort, feasible []*berth) *berth {
	spread, apart := r.defaultSpread(c, feasible), apartness(c, feasible)
	best, highest := feasible[0], math.Inf(-1)
	for i, b := range feasible {
		cpu := float64(b.free[dimCPU]-c.size[dimCPU]) / b.cpu
		memory := float64(b.free[dimMemory]-c.size[dimMemory]) / b.memory
		leastAllocated, balanced := (cpu+memory)/2, 1-math.Abs(cpu-memory)/2
		score := leastAllocated + balanced + 2*spread[i] + 2*apart[i]
		if c.hasPreferences() {
			score += 2 * float64(oneIf(b.within(c.like))+oneIf(c.admittedAt(b, true)))
		}
		if score > highest {
			best, highest = b, score
		}
	}
	return best
}

// apartness scores the wish to keep replicas apart. The scheduler likes the node
// with the fewest best, however many [run.shareOutReplicas] would allow there.
func apartness(c *cohort, feasible []*berth) []float64 {
	scores := make([]float64, len(feasible))
	at := slices.IndexFunc(c.rules, (*rule).keepsReplicasApart)
	if at < 0 {
		return scores
	}
	for i, b := range feasible {
		hostname, _ := b.domain(corev1.LabelHostname)
		scores[i] = float64(c.rules[at].tally.counts[hostname])
	}
	return fewestFirst(scores)
}

// fewestFirst turns counts into scores as the scheduler's spread plugin does.
func fewestFirst(counts []float64) []float64 {
	least, most := slices.Min(counts), slices.Max(counts)
	for i, count := range counts {
		counts[i] = (most + least - count) / max(1, most)
	}
	return counts
}

// defaultSpread scores the soft constraints that the scheduler gives to
// replicas with none of their own: a skew of 3 over nodes, and of 5 over zones.
func (r *rehearsal) defaultSpread(c *cohort, feasible []*berth) []float64 {
	const skews = (3 - 1) + (5 - 1)
	scores := make([]float64, len(feasible))
	if len(c.Spread) > 0 || !slices.Contains(spreadByDefault, c.Owner) {
		return scores
	}
	var zones []string
	for _, b := range feasible {
		if !slices.Contains(zones, b.zone) {
			zones = append(zones, b.zone)
		}
	}
	perNode, perZone, inZone := math.Log(float64(len(feasible)+2)), math.Log(float64(len(zones)+2)), r.inZone[c]
	for i, b := range feasible {
		scores[i] = perNode*float64(b.siblings[c]) + perZone*float64(inZone[b.zone]) + skews
	}
	return fewestFirst(scores)
}

package scheduling

import (
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/drain"
)

// spreadByDefault lists the owners whose pods get kube-scheduler's default spread
// constraints.
var spreadByDefault = []model.OwnerKind{model.OwnerDeployment, model.OwnerStatefulSet, model.OwnerReplicaSet, "ReplicationController"}

// choose returns the node with the highest score. Each of kube-scheduler's score plugins
// gives 0 to 1, times its default weight.
func (sim *bindingSimulation) choose(c *equivalenceClass, feasible []*scoredNode) *scoredNode {
	spread, apart := sim.defaultSpread(c, feasible), antiAffinityScores(c, feasible)
	avoidsLeaving := !c.Tolerates(drain.SoftTaint)
	best, highest := feasible[0], math.Inf(-1)
	for i, node := range feasible {
		cpu := float64(node.free[dimCPU]-c.size[dimCPU]) / node.cpu
		memory := float64(node.free[dimMemory]-c.size[dimMemory]) / node.memory
		leastAllocated, balanced := (cpu+memory)/2, 1-math.Abs(cpu-memory)/2
		score := leastAllocated + balanced + 2*spread[i] + 2*apart[i]
		if node.existing != nil && node.existing.SoftTainted && avoidsLeaving {
			score -= 3
		}
		if c.hasPreferences() {
			score += 2 * float64(oneIf(node.within(c.preferred))+oneIf(c.admittedAt(node, true)))
		}
		if score > highest {
			best, highest = node, score
		}
	}
	return best
}

// antiAffinityScores scores the preference for keeping replicas apart. kube-scheduler
// favours the node with the fewest, however many [run.loosenSoftAntiAffinity] would allow
// there.
func antiAffinityScores(c *equivalenceClass, feasible []*scoredNode) []float64 {
	scores := make([]float64, len(feasible))
	at := slices.IndexFunc(c.rules, (*topologyRule).keepsReplicasApart)
	if at < 0 {
		return scores
	}
	for i, node := range feasible {
		hostname, _ := node.domain(corev1.LabelHostname)
		scores[i] = float64(c.rules[at].counter.counts[hostname])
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
func (sim *bindingSimulation) defaultSpread(c *equivalenceClass, feasible []*scoredNode) []float64 {
	const skews = (3 - 1) + (5 - 1)
	scores := make([]float64, len(feasible))
	if len(c.Spread) > 0 || !slices.Contains(spreadByDefault, c.Owner) {
		return scores
	}
	var zones []string
	for _, node := range feasible {
		if !slices.Contains(zones, node.zone) {
			zones = append(zones, node.zone)
		}
	}
	perNode, perZone, inZone := math.Log(float64(len(feasible)+2)), math.Log(float64(len(zones)+2)), sim.inZone[c]
	for i, node := range feasible {
		scores[i] = perNode*float64(node.replicas[c]) + perZone*float64(inZone[node.zone]) + skews
	}
	return fewestFirst(scores)
}

package doctor

import (
	"slices"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

const switchToMostAllocated = `aws eks update-cluster-config --name CLUSTER --kube-scheduler-config '{"nodeResourcesFit":{"scoringStrategy":{"type":"MostAllocated"}}}'`

// scoring compares the strategy of --scoring-strategy with the one that EKS reports. Either may be
// unknown. Its advice rests on the figures in docs/benchmarks.md.
func scoring(flag, eks model.ScoringStrategy) (f findings) {
	strategy := eks.Or(flag)
	switch strategy.Type {
	case "":
		f.add(Unknown, "the scheduler's scoring strategy was not read from EKS, so LeastAllocated is assumed; --scoring-strategy can state it")
	case model.LeastAllocated:
		f.add(OK, "kube-scheduler scores by %s, and needs no change: in simulations MostAllocated cost the same. "+
			"It evicted about a tenth fewer pods, but launched more nodes, and pods waited a little longer. "+
			"It can also keep a drifted node whose pods tolerate every taint and have a PDB. To try it: %s", strategy, switchToMostAllocated)
	case model.MostAllocated:
		f.add(OK, "kube-scheduler scores by %s, and needs no change: in simulations it cost the same as LeastAllocated, and evicted fewer pods", strategy)
	default:
		f.add(Warning, "kube-scheduler scores by %s, which Dovetail takes for LeastAllocated, so an evicted pod may go elsewhere than planned", strategy)
	}
	unmatched := func(a, b model.ScoringStrategy) bool {
		return slices.ContainsFunc(a.Weights(), func(w model.ResourceWeight) bool { return !slices.Contains(b.Weights(), w) })
	}
	if flag.Type != "" && (flag.Type != strategy.Type || unmatched(flag, strategy) || unmatched(strategy, flag)) {
		f.add(Warning, "--scoring-strategy is %s, but EKS reports %s; remove the flag, or an evicted pod may go elsewhere than planned", flag, eks)
	}
	return f
}

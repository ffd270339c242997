package disruption

import (
	"cmp"
	"slices"
	"time"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

// stageTimeouts is how long an operation may make no progress in each stage.
var stageTimeouts = map[model.Stage]time.Duration{
	model.StageTainting: 5 * time.Minute,
	model.StageWaiting:  20 * time.Minute,
	model.StageEvicting: 10 * time.Minute,
}

// slowStart is how long a node that must be replaced waits for a PDB whose pods are starting.
// After a cancellation the next operation would only wait for them again.
const slowStart = time.Hour

func (p *pass) timeoutOf(op *operation) time.Duration {
	if op.Stage == model.StageEvicting && p.onlyReturnedLeft(op) {
		return controllerLag
	}
	starting := func(pod *model.Pod) bool {
		of := p.specOf(pod).workload
		return of.ready < of.replicas && p.pdbBlocker(pod).Reason != ""
	}
	outdated := budgetReason(op.Reason) == model.NodeDrifted
	if op.Stage == model.StageEvicting && outdated && op.begun() && slices.ContainsFunc(podsOf(op.nodes), starting) {
		return slowStart
	}
	return stageTimeouts[op.Stage]
}

// timeOut handles an operation that has made no progress for as long as is allowed. It continues
// with the nodes whose replacements are ready, or else fails.
func (p *pass) timeOut(op *operation, allowed time.Duration) {
	cause := model.Cause{Reason: model.NoProgress, Key: string(op.Stage), Have: int64(allowed / time.Minute)}
	switch lacking := p.missingStaticReplacements(op); {
	case len(op.readyReplacements()) < max(op.Launched, len(op.replacements)):
		p.dropOverdueReplacements(op)
	case op.Stage == model.StageWaiting && lacking > 0 && lacking < len(op.nodes):
		p.narrow(op, op.nodes[:len(op.nodes)-lacking], cause)
		p.enter(op, model.StageWaiting)
	default:
		for _, n := range op.nodes {
			if slices.ContainsFunc(n.movable, op.returned) {
				cause = cmp.Or(p.tooManyTolerate(n), cause)
			}
		}
		p.fail(op, cause)
	}
}

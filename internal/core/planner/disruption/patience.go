package disruption

import (
	"cmp"
	"slices"
	"time"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

// patience is how long an operation may make no progress in each stage.
var patience = map[model.Stage]time.Duration{
	model.StageTainting: 5 * time.Minute,
	model.StageWaiting:  20 * time.Minute,
	model.StageEvicting: 10 * time.Minute,
}

// slowStart is how long a node that must be replaced waits for a PDB whose pods
// are starting. Giving up would only send them back, and start them again.
const slowStart = time.Hour

func (p *pass) patienceWith(w *wave) time.Duration {
	if w.Stage == model.StageEvicting && p.onlyReturnedLeft(w) {
		return controllerLag
	}
	starting := func(pod *model.Pod) bool {
		of := p.shapeOf(pod).workload
		return of.ready < of.replicas && p.refusal(pod).Reason != ""
	}
	outdated := budgetReason(w.Reason) == model.NodeDrifted
	if w.Stage == model.StageEvicting && outdated && w.begun() && slices.ContainsFunc(podsOf(w.nodes), starting) {
		return slowStart
	}
	return patience[w.Stage]
}

// timeOut ends a wave that has made no progress for as long as is allowed, or
// cuts it down to the nodes whose replacements are ready.
func (p *pass) timeOut(w *wave, allowed time.Duration) {
	cause := model.Cause{Reason: model.NoProgress, Key: string(w.Stage), Have: int64(allowed / time.Minute)}
	switch lacking := unstocked(w); {
	case len(w.readyReplacements()) < max(w.Launched, len(w.replacements)):
		p.makeDo(w)
	case w.Stage == model.StageWaiting && lacking > 0 && lacking < len(w.nodes):
		p.narrow(w, w.nodes[:len(w.nodes)-lacking], cause)
		p.enter(w, model.StageWaiting)
	default:
		for _, n := range w.nodes {
			if slices.ContainsFunc(n.movable, w.returned) {
				cause = cmp.Or(p.tooManyTolerate(n), cause)
			}
		}
		p.fail(w, cause)
	}
}

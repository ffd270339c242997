package disrupt

import (
	"slices"
	"time"

	"github.com/dovetail-autoscaler/dovetail/internal/model"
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
	starting := func(pod *model.Pod) bool {
		of := p.shapeOf(pod).workload
		return of.ready < of.replicas && p.refusal(pod).Reason != ""
	}
	outdated := w.Reason == model.NodeDrifted || w.Reason == model.NodeExpiring
	if w.Stage == model.StageEvicting && outdated && w.begun() && slices.ContainsFunc(p.podsOf(w.nodes), starting) {
		return slowStart
	}
	return patience[w.Stage]
}

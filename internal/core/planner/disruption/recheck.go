package disruption

import (
	"slices"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

// dropSpoiled spares the nodes that were to go for being empty and may not any
// more. They do not depend on each other, so the rest still go.
func (p *pass) dropSpoiled(w *wave) {
	if movesPods(w.Reason) {
		return
	}
	w.nodes = filter(w.nodes, func(n *node) bool {
		cause := p.protection(n, w.Reason)
		if !n.empty() {
			cause = model.Cause{Reason: model.PodArrived, Subject: nameOf(n.movable[0])}
		}
		if cause.Reason == "" {
			return true
		}
		p.spare(w, []*node{n}, cause)
		w.Nodes = slices.DeleteFunc(slices.Clone(w.Nodes), func(claim string) bool { return claim == n.Claim })
		return false
	})
	w.ended = len(w.nodes) == 0
}

// objection returns why an operation may not go on, if so. Half a move costs
// more than a whole one or none, so once pods have left it takes an annotation
// or a budget of zero to stop it.
func (p *pass) objection(w *wave) model.Cause {
	if w.Reason == model.NodeUnneeded {
		return model.Cause{}
	}
	for _, n := range w.nodes {
		if cause := p.protection(n, w.Reason); cause.Reason != "" {
			return cause
		}
		if n.pool == nil {
			return model.Cause{Reason: model.NoLongerWanted, Key: "in a pool"}
		}
		if p.outdatedMeanwhile(w, n) {
			return model.Cause{Reason: model.NoLongerWanted, Key: "to be consolidated, since it must be replaced"}
		}
		if cause := p.secondThoughts(n, w.Reason); cause.Reason != "" && !w.begun() {
			cause.Pool, cause.Figures.Use = n.Pool, n.use
			return cause
		}
	}
	if w.begun() && !slices.ContainsFunc(podsOf(w.nodes), p.evictable) {
		return model.Cause{}
	}
	return p.overBudget(w)
}

// begun reports whether any pod has been evicted.
func (w *wave) begun() bool { return w.Evicted > 0 }

func (p *pass) secondThoughts(n *node, reason model.Reason) model.Cause {
	switch {
	case reason == model.NodeDrifted && n.drift == "":
		return model.Cause{Reason: model.NoLongerWanted, Key: "drifted"}
	case reason == model.NoRoomForDaemon && p.crowdedOut(n) == nil:
		return model.Cause{Reason: model.NoLongerWanted, Key: "too full for a daemon"}
	case budgetReason(reason) == model.NodeDrifted:
		return model.Cause{}
	case reason != model.NodeEmpty && !n.pool.informed():
		return model.Cause{Reason: model.StaleData}
	default:
		return forbidden(n)
	}
}

// overBudget returns the budget that has closed on an operation, if any has.
func (p *pass) overBudget(w *wave) model.Cause {
	for _, pl := range p.pools {
		l, limited := pl.limits[budgetReason(w.Reason)]
		own := filter(w.nodes, func(n *node) bool { return n.pool == pl })
		if !limited || len(own) == 0 || w.begun() && l.nodes > 0 {
			continue
		}
		down := filter(pl.nodes, func(n *node) bool { return n.Phase == model.Initialized && n.staying() && n.ReadySince.IsZero() })
		if disrupted := len(own) + len(down); disrupted > l.nodes {
			return pl.budgetCause(w.Reason, disrupted)
		}
	}
	return model.Cause{}
}

// required returns the least that a consolidation must save with that many pods left to evict.
func (w *wave) required(left int) float64 {
	return w.Required * min(1, float64(left)/float64(max(1, w.Pods)))
}

// shortfall returns why a consolidation no longer pays, at the prices of the
// nodes that EC2 launched and with extra still to buy. Past evictions are sunk.
func (w *wave) shortfall(extra float64, left int) model.Cause {
	saving := w.Price - priceOf(w.replacements) - extra
	required := w.required(left)
	if w.Reason != model.NodeUnderutilized || saving+epsilon >= required && saving > 0 {
		return model.Cause{}
	}
	return model.Cause{Reason: model.SavingTooSmall, Key: "the move, at the launched price,", Figures: model.Figures{
		Use: w.nodes[0].use, Nodes: len(w.nodes), Pods: left, Price: w.Price, Saving: saving, Required: required,
	}}
}

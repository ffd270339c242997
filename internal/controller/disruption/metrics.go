package disruption

import (
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	karpv1 "github.com/dovetail-autoscaler/dovetail/api/karpenter/v1"
	"github.com/dovetail-autoscaler/dovetail/internal/controller/runtime/metrics"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

// Metrics adds the gauges that only disruption sets to the shared metrics.
type Metrics struct {
	shared                  *metrics.Metrics
	eligible, allowed, held *prometheus.GaugeVec
	// pools and kept hold the label values in use, so that none is left behind.
	pools map[string]bool
	kept  map[[2]string]int

	upgradeNodes, upgradeBlocked, upgradeEnd *prometheus.GaugeVec
	// upgrades holds what those gauges show, by pool.
	upgrades map[string]model.Upgrade
}

// NewMetrics registers the gauges.
func NewMetrics(registry prometheus.Registerer, shared *metrics.Metrics) *Metrics {
	gauge := func(name, help string, labels ...string) *prometheus.GaugeVec {
		return promauto.With(registry).NewGaugeVec(prometheus.GaugeOpts{Name: name, Help: help}, labels)
	}
	// An alert on an increase misses the first, unless the series is there before it.
	shared.DisruptionFailures.WithLabelValues("replace", label(model.NodeUnderutilized), "multi")
	return &Metrics{
		shared:   shared,
		eligible: gauge("karpenter_voluntary_disruption_eligible_nodes", "Nodes that only a budget or a lack of savings keeps.", "reason"),
		allowed:  gauge("karpenter_nodepools_allowed_disruptions", "Further nodes that a pool's budgets allow to be disrupted.", "nodepool", "reason"),
		held:     gauge("dovetail_nodes_left_alone", "Nodes that are not being disrupted, by what keeps them.", "nodepool", "reason"),

		upgradeNodes:   gauge("dovetail_nodepool_upgrade_nodes", "Nodes of a pool that has drifted nodes: replaced, replacing, waiting or blocked.", "nodepool", "state"),
		upgradeBlocked: gauge("dovetail_nodepool_upgrade_blocked_nodes", "Drifted nodes that are blocked, under each reason that they have.", "nodepool", "reason"),
		upgradeEnd: gauge("dovetail_nodepool_upgrade_earliest_end_timestamp_seconds",
			"When the budgets would let the last drifted node that is not blocked be replaced, or +Inf for never.", "nodepool"),
	}
}

func (m *Metrics) observe(plan *model.DisruptionPlan, took time.Duration) {
	// One pass weighs every kind of disruption, and most of it is this kind.
	m.shared.Evaluation.WithLabelValues(label(model.NodeUnderutilized), "multi").Observe(took.Seconds())

	eligible, pools := map[model.Reason]int{}, map[string]bool{}
	for _, a := range plan.Allowances {
		eligible[a.Reason] += a.Eligible
		pools[a.Pool] = true
		m.allowed.WithLabelValues(a.Pool, string(a.Reason)).Set(float64(a.Nodes))
	}
	for _, reason := range []model.Reason{model.NodeEmpty, model.NodeDrifted, model.NodeUnderutilized} {
		m.eligible.WithLabelValues(label(reason)).Set(float64(eligible[reason]))
	}
	kept := map[[2]string]int{}
	for _, node := range plan.Kept {
		kept[[2]string{node.Node.Pool, string(node.Cause.Reason)}]++
	}
	for labels, nodes := range kept {
		m.held.WithLabelValues(labels[:]...).Set(float64(nodes))
	}
	m.forgetAllBut(pools, kept)
	m.observeUpgrades(plan.Upgrades)
}

func (m *Metrics) observeUpgrades(upgrades []model.Upgrade) {
	shown := make(map[string]model.Upgrade, len(upgrades))
	for _, u := range upgrades {
		shown[u.Pool] = u
		for state, nodes := range map[string]int{"replaced": u.Replaced, "replacing": u.Replacing, "waiting": u.ToGo - u.Blocked, "blocked": u.Blocked} {
			m.upgradeNodes.WithLabelValues(u.Pool, state).Set(float64(nodes))
		}
		for reason, nodes := range u.BlockedByReason {
			m.upgradeBlocked.WithLabelValues(u.Pool, string(reason)).Set(float64(nodes))
		}
		switch {
		case u.Never:
			m.upgradeEnd.WithLabelValues(u.Pool).Set(math.Inf(1))
		case u.End.IsZero():
			m.upgradeEnd.DeleteLabelValues(u.Pool)
		default:
			m.upgradeEnd.WithLabelValues(u.Pool).Set(float64(u.End.Unix()))
		}
	}
	for pool, before := range m.upgrades {
		now, lasts := shown[pool]
		if !lasts {
			m.upgradeNodes.DeletePartialMatch(prometheus.Labels{"nodepool": pool})
			m.upgradeEnd.DeleteLabelValues(pool)
		}
		for reason := range before.BlockedByReason {
			if now.BlockedByReason[reason] == 0 {
				m.upgradeBlocked.DeleteLabelValues(pool, string(reason))
			}
		}
	}
	m.upgrades = shown
}

func (m *Metrics) forgetAllBut(pools map[string]bool, kept map[[2]string]int) {
	for pool := range m.pools {
		if !pools[pool] {
			m.allowed.DeletePartialMatch(prometheus.Labels{"nodepool": pool})
		}
	}
	for labels := range m.kept {
		if kept[labels] == 0 {
			m.held.DeleteLabelValues(labels[:]...)
		}
	}
	m.pools, m.kept = pools, kept
}

func (m *Metrics) turned(r model.Report) {
	op := &r.Operation
	decision, kind := "delete", ""
	if op.Launched > 0 {
		decision = "replace"
	}
	switch {
	case op.Reason == model.NodeEmpty:
		kind = "empty"
	case op.Reason == model.NodeUnderutilized && len(op.Nodes) == 1:
		kind = "single"
	case op.Reason == model.NodeUnderutilized:
		kind = "multi"
	}
	switch r.Event {
	case model.OperationStarted:
		m.shared.Decisions.WithLabelValues(decision, label(op.Reason), kind).Inc()
	case model.OperationCancelled:
		m.shared.DisruptionFailures.WithLabelValues(decision, label(op.Reason), kind).Inc()
	}
}

func (m *Metrics) launched(l *model.Launch, reason model.Reason) {
	m.shared.ClaimsCreated.WithLabelValues(label(reason), l.Pool, strconv.FormatBool(l.MinValuesRelaxed)).Inc()
}

func (m *Metrics) removed(claim *karpv1.NodeClaim, reason model.Reason) {
	m.shared.ClaimDisrupted(claim.Labels, label(reason))
}

func label(reason model.Reason) string { return strings.ToLower(string(reason)) }

package scheduling

import (
	"slices"
	"strings"

	"github.com/bits-and-blooms/bitset"
	corev1 "k8s.io/api/core/v1"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

// A reach is the nodes that labels and taints allow. Shapes with the same rules
// share one, so each rule is evaluated once per host and once for all offers.
type reach struct {
	world *Scheduler
	rules []model.NodeRule
	// tolerant supplies the tolerations. If it is nil, taints do not matter.
	tolerant *model.PodSpec
	// fussy also avoids PreferNoSchedule taints.
	fussy bool

	lazyOffers *bitset.BitSet
	verdicts   []verdict // by host
}

type verdict uint8

const (
	unknown verdict = iota
	allowed
	barred
)

// reachOf returns what a shape's node rules and tolerations allow.
func (w *Scheduler) reachOf(s *model.PodSpec) *reach { return w.reach(s.NodeRules, s, false) }

func (w *Scheduler) reach(rules []model.NodeRule, tolerant *model.PodSpec, fussy bool) *reach {
	var key strings.Builder
	write := func(parts ...string) {
		for _, part := range parts {
			key.WriteString(part)
			key.WriteByte(0)
		}
	}
	for _, rule := range rules {
		write("rule")
		for _, term := range rule.Terms {
			write("term")
			for _, r := range term {
				write("\x01", r.Key, string(r.Operator))
				write(r.Values...)
			}
		}
	}
	if tolerant != nil {
		write("\x02")
		for _, t := range tolerant.Tolerations {
			write(t.Key, string(t.Operator), t.Value, string(t.Effect))
		}
	}
	if fussy {
		write("\x03")
	}
	r := w.reaches[key.String()]
	if r == nil {
		r = &reach{world: w, rules: rules, tolerant: tolerant, fussy: fussy}
		w.reaches[key.String()] = r
	}
	return r
}

func (r *reach) tolerates(taints []corev1.Taint) bool {
	if r.tolerant == nil {
		return true
	}
	if r.fussy {
		return !slices.ContainsFunc(taints, func(t corev1.Taint) bool { return !r.tolerant.Tolerates(t) })
	}
	_, untolerated := r.tolerant.Untolerated(taints)
	return !untolerated
}

func (r *reach) includes(h *host) bool {
	if r.verdicts == nil {
		r.verdicts = make([]verdict, len(r.world.hosts))
	}
	if r.verdicts[h.index] == unknown {
		r.verdicts[h.index] = barred
		if r.tolerates(h.Taints) && model.RulesHold(r.rules, h.label) {
			r.verdicts[h.index] = allowed
		}
	}
	return r.verdicts[h.index] == allowed
}

// offers returns the offers in reach, cooling down or not.
func (r *reach) offers() *bitset.BitSet {
	if r.lazyOffers != nil {
		return r.lazyOffers
	}
	m := r.world.market()
	set := m.none
	for _, p := range m.pools {
		if r.tolerates(p.Taints) {
			set = m.or(set, p.offers)
		}
	}
	for _, rule := range r.rules {
		set = m.and(set, m.obeying(rule))
	}
	r.lazyOffers = set
	return set
}

// hasLabel is the rule that a node has a label.
func hasLabel(key string) model.NodeRule {
	return model.NodeRule{Terms: []model.NodeTerm{{{Key: key, Operator: corev1.NodeSelectorOpExists}}}}
}

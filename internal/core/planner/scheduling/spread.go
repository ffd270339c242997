package scheduling

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

// softSpreadWeight ranks ScheduleAnyway, which has no weight, above the
// preferences that do: spreading is kept the longest.
const softSpreadWeight = 101

// compileSpread turns each constraint into a rule. One over nodes, hard or soft,
// also stands for a wish to survive a node's loss: a single node that holds all
// the replicas meets any skew.
func (r *run) compileSpread(c *cohort, soft bool) {
	for _, s := range c.Spread {
		if s.Soft && !soft {
			continue
		}
		key := tallyKey{selector: r.index().pods(s.Selector), key: s.TopologyKey, eligible: r.eligibleFor(c, s)}
		ru := rule{kind: even, most: s.MaxSkew, minDomains: s.MinDomains, weight: int32(oneIf(s.Soft)) * softSpreadWeight, name: "topology spread"}
		overNodes := s.TopologyKey == corev1.LabelHostname
		if !overNodes || !s.Soft {
			r.addRule(c, ru, key)
		}
		if overNodes && !c.lesson.withoutPreferences && (s.Soft || key.selector.matches(c.PodSpec)) {
			ru.kind, ru.weight = atMost, softSpreadWeight
			r.addRule(c, ru, key)
		}
	}
}

// eligibleFor returns the nodes that a spread constraint counts: those with all
// the pod's topology keys that its inclusion policies keep.
func (r *run) eligibleFor(c *cohort, s model.Spread) *reach {
	var rules []model.NodeRule
	for _, other := range c.Spread {
		if other.Soft == s.Soft && other.TopologyKey != corev1.LabelHostname {
			rules = append(rules, hasLabel(other.TopologyKey))
		}
	}
	for _, rule := range c.NodeRules {
		if s.HonorAffinity && rule.Volume == "" {
			rules = append(rules, rule)
		}
	}
	if s.HonorTaints {
		return r.reach(rules, c.PodSpec, false)
	}
	return r.reach(rules, nil, false)
}

// listDomains sets the domains that a spread rule keeps even: those that nodes
// make, and those in which a node could be bought. The scheduler knows only the
// first, but a pod that asks to be spread should not end up in one zone.
func (r *run) listDomains(c *cohort, ru *rule) {
	if ru.domains != nil {
		return
	}
	domains := slices.Clip(r.domainsOfHosts(ru.tally))
	if ru.tally.perNode() {
		domains = append(domains, r.newHostnames(c)...)
	} else {
		for _, p := range r.prospects(c) {
			domains = ru.tally.withDomain(domains, p)
		}
	}
	ru.setDomains(domains)
}

func (r *run) domainsOfHosts(t *tally) []string {
	key := tallyKey{key: t.key, eligible: t.eligible}
	domains, ok := r.hostDomains[key]
	if !ok {
		domains = []string{}
		for _, h := range r.hosts {
			if !r.leaving[h.index] && t.eligible.includes(h) && (!t.perNode() || !h.drained()) {
				domains = t.withDomain(domains, h)
			}
		}
		r.hostDomains[key] = domains
	}
	return domains
}

// drained reports whether a disruption has evicted all of a host's pods, and so is about to remove it.
func (h *host) drained() bool {
	return h.HasTaint(model.TaintDisrupted) && !slices.ContainsFunc(h.Pods, func(p *model.Pod) bool { return p.Movable() && p.Deleted.IsZero() })
}

func (r *run) domainsOfFleet(t *tally) []string {
	domains := slices.Clip(r.domainsOfHosts(t))
	for _, n := range r.nodes {
		if t.eligible.offers().Test(uint(n.offer)) {
			domains = t.withDomain(domains, n)
		}
	}
	return domains
}

// withDomain appends a location's domain if it is new. No node may be given twice.
func (t *tally) withDomain(domains []string, at location) []string {
	if domain, ok := at.domain(t.key); ok && (t.perNode() || !slices.Contains(domains, domain)) {
		return append(domains, domain)
	}
	return domains
}

package scheduling

import (
	"cmp"
	"slices"
	"strings"

	"github.com/bits-and-blooms/bitset"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/packing"
)

// Unschedulable returns the pods without a place, by shape, and why.
func (p Placement) Unschedulable() []model.Unschedulable {
	r := p.run
	lost := map[*cohort][]*step{}
	for _, s := range r.steps {
		if !s.placed() {
			lost[s.cohort] = append(lost[s.cohort], s)
		}
	}
	var list []model.Unschedulable
	for _, c := range r.cohorts {
		pods := slices.Clone(c.waiting)
		for _, s := range lost[c] {
			pods = append(pods, s.pod)
		}
		if len(pods) > 0 {
			slices.SortFunc(pods, model.ByAge)
			causes := r.explain(c)
			list = append(list, model.Unschedulable{Pods: pods, Cause: causes[0], Others: causes[1:]})
		}
	}
	slices.SortStableFunc(list, func(a, b model.Unschedulable) int {
		return cmp.Compare(a.Pods[0].Spec.Workload, b.Pods[0].Spec.Workload)
	})
	return list
}

// nearness lists the reasons from the furthest miss to the nearest.
var nearness = []model.Reason{
	model.Untolerated, model.NoOfferings, model.LabelConflict, model.VolumeConflict, model.Insufficient, model.DaemonConflict,
	model.PoolNotReady, model.TooFewChoices, model.NoPodSubnet, model.CoolingDown, model.ReservationUsed, model.LimitReached,
	model.SubnetFragmented, model.SubnetFull, model.TopologyConflict,
}

// explain returns why each pool launches nothing for the cohort, the nearest miss first.
func (r *run) explain(c *cohort) []model.Cause {
	if c.Blocker != nil {
		return []model.Cause{*c.Blocker}
	}
	var causes []model.Cause
	for _, p := range r.market().pools {
		if p.Replicas == nil {
			cause := r.explainPool(c, p)
			cause.Pool = p.Name
			causes = append(causes, cause)
		}
	}
	if len(causes) == 0 {
		return []model.Cause{{Reason: model.NoPool}}
	}
	slices.SortStableFunc(causes, func(a, b model.Cause) int {
		return slices.Index(nearness, b.Reason) - slices.Index(nearness, a.Reason)
	})
	// A pod that asks for a label or device that only a tainted pool has was meant for that pool.
	if first := causes[0]; first.Reason == model.LabelConflict || first.Reason == model.Insufficient && first.Have == 0 {
		if at := slices.IndexFunc(causes, func(cause model.Cause) bool { return r.lacksOnlyToleration(c, cause) }); at >= 0 {
			causes = slices.Concat(causes[at:at+1], causes[:at], causes[at+1:])
		}
	}
	return causes
}

func (r *run) lacksOnlyToleration(c *cohort, cause model.Cause) bool {
	m := r.market()
	return cause.Reason == model.Untolerated && slices.ContainsFunc(m.pools, func(p *pool) bool {
		if p.Name != cause.Pool {
			return false
		}
		labelled, _ := r.sieveLabels(c, p, p.offers)
		return m.anyHolds(labelled, c.size)
	})
}

func (r *run) explainPool(c *cohort, p *pool) model.Cause {
	if taint, barred := c.Untolerated(p.Taints); barred {
		return model.Cause{Reason: model.Untolerated, Key: taint.Key, Detail: taint.ToString()}
	}
	if p.NotReady != nil {
		return *p.NotReady
	}
	if p.barren != "" {
		return model.Cause{Reason: model.NoOfferings, Detail: p.barren}
	}
	offers := p.offers
	for _, sieve := range r.sieves() {
		var cause model.Cause
		if offers, cause = sieve.narrow(c, p, offers); offers == r.market().none {
			return cause
		}
	}
	return c.blockedBy.cause()
}

func (r *run) sieveLabels(c *cohort, _ *pool, offers *bitset.BitSet) (*bitset.BitSet, model.Cause) {
	m := r.market()
	for _, rule := range c.nodeRules(false) {
		if left := m.and(offers, m.obeying(rule)); left != m.none {
			offers = left
			continue
		}
		cause := model.Cause{Reason: model.LabelConflict, Detail: "a node selector term that no node can match", Subject: "none"}
		for _, req := range slices.Concat(rule.Terms[:min(1, len(rule.Terms))]...) {
			left := m.and(offers, m.satisfying(req))
			if left == m.none {
				cause.Key, cause.Detail, cause.Subject = req.Key, req.String(), listValues(m.valuesOf(req.Key, offers))
				break
			}
			offers = left
		}
		if rule.Volume != "" {
			cause.Reason, cause.Subject = model.VolumeConflict, rule.Volume
		}
		return m.none, cause
	}
	return offers, model.Cause{}
}

func listValues(values []string) string {
	const most = 6
	switch {
	case len(values) == 0:
		return "no such label"
	case values[0] == unnamed:
		return "only new nodes, with new names"
	case len(values) > most:
		return "only " + strings.Join(values[:most], ", ") + " and others"
	default:
		return "only " + strings.Join(values, ", ")
	}
}

// sieveSize blames the scarcest resource of the type that comes nearest.
func (r *run) sieveSize(c *cohort, _ *pool, offers *bitset.BitSet) (*bitset.BitSet, model.Cause) {
	m := r.market()
	var cause model.Cause
	nearest := -1.0
	for i := range offers.EachSet() {
		least, at := 2.0, 0
		for d, need := range c.size {
			if room := m.priced[i].Room[d]; room < need && float64(max(0, room))/float64(max(1, need)) < least {
				least, at = float64(max(0, room))/float64(max(1, need)), d
			}
		}
		if least > nearest {
			nearest = least
			cause = model.Cause{Reason: model.Insufficient, Key: string(r.dims[at]), Subject: m.offers[i].kind.Name, Need: c.size[at], Have: m.priced[i].Room[at]}
		}
	}
	return m.where(func(i int) bool { return offers.Test(uint(i)) && m.priced[i].Room.Holds(c.size) }), cause
}

func (r *run) sieveDaemons(c *cohort, _ *pool, offers *bitset.BitSet) (*bitset.BitSet, model.Cause) {
	m := r.market()
	for i, d := range r.daemons {
		if over, clash := r.clash(c, d.Spec, false); clash {
			if offers = m.without(offers, m.daemons[i]); offers == m.none {
				return offers, model.Cause{Reason: model.DaemonConflict, Subject: d.Spec.Workload, Detail: over}
			}
		}
	}
	return offers, model.Cause{}
}

// sieveMinValues keeps the sites where enough types hold the pod. It leaves to the
// other sieves a pod that no type is left for.
func (r *run) sieveMinValues(c *cohort, p *pool, offers *bitset.BitSet) (*bitset.BitSet, model.Cause) {
	m := r.market()
	if !r.strict(p) {
		return offers, model.Cause{}
	}
	usable := m.where(func(i int) bool {
		return offers.Test(uint(i)) && m.available.Test(uint(i)) && r.ledger().affords(i, c.size)
	})
	if left, cause := m.variedEnough(offers, c.size); left == m.none || usable == m.none {
		return left, cause
	}
	left, cause := m.variedEnough(usable, c.size)
	if left != m.none {
		return m.or(left, m.without(offers, usable)), model.Cause{}
	}
	if left, _ := m.variedEnough(m.and(offers, m.available), c.size); left == m.none {
		_, cooling := r.sieveCooldowns(c, p, offers)
		cause.Detail, cause.Until = "the others are avoided after "+cooling.Detail, cooling.Until
	} else {
		dearer, _ := m.without(left, usable).NextSet(0)
		cause.Detail = r.ledger().obstacleTo(int(dearer))
	}
	return m.none, cause
}

// variedEnough returns the offers at the sites where they meet minValues, and the nearest miss.
func (m *market) variedEnough(offers *bitset.BitSet, size packing.Vector) (*bitset.BitSet, model.Cause) {
	left, nearest, seen := m.none, model.Cause{}, map[*site]bool{}
	for i := range offers.EachSet() {
		s := m.offers[i].site
		if seen[s] {
			continue
		}
		seen[s] = true
		_, v := m.alternatives(int(i), offers, size, anyOffer)
		if cause, short := v.shortfall(); !short {
			left = m.or(left, m.and(offers, m.atSite(s)))
		} else if nearest.Key == "" || cause.Have > nearest.Have {
			nearest = cause
		}
	}
	nearest.Reason = model.TooFewChoices
	return left, nearest
}

// obstacleTo words what keeps an offer from being listed in a launch.
func (l *ledger) obstacleTo(offer int) string {
	name := l.market.offers[offer].kind.Name
	if cause := l.refusal(offer); cause.Reason == model.LimitReached {
		return name + " would exceed the pool's limit on " + cause.Key
	}
	return "its subnet has too few addresses for " + name
}

// sieveDomains keeps the cells that the cohort's rules admit as things stand,
// so that a shortage in the one zone that would do is named as such.
func (r *run) sieveDomains(c *cohort, _ *pool, offers *bitset.BitSet) (*bitset.BitSet, model.Cause) {
	m := r.market()
	left := m.none
	for _, cell := range m.cellsOf(c.domainKeys()) {
		if allowed := m.and(offers, cell.offers); allowed != m.none {
			left = m.or(left, r.admittedIn(c, prospect{cell: cell, allowed: allowed}))
		}
	}
	return left, c.blockedBy.cause()
}

func (r *run) sieveCooldowns(_ *cohort, _ *pool, offers *bitset.BitSet) (*bitset.BitSet, model.Cause) {
	m := r.market()
	cause := model.Cause{Reason: model.CoolingDown, Need: int64(offers.Count())}
	for i := range offers.EachSet() {
		if c := m.offers[i].cooldown; c != nil && (cause.Until.IsZero() || c.Until.Before(cause.Until)) {
			cause.Detail, cause.Until = c.Cause(), c.Until
		}
	}
	return m.and(offers, m.available), cause
}

// sieveBudgets blames the budget that the least demanding offer overdraws. If
// the pod would fit in what is left, the replay refused it or an earlier
// attempt ran out, so the most strained budget is still the likely cause.
func (r *run) sieveBudgets(c *cohort, _ *pool, offers *bitset.BitSet) (*bitset.BitSet, model.Cause) {
	m, l := r.market(), r.ledger()
	var cause model.Cause
	for i := range offers.EachSet() {
		if l.Room(int(i)) != nil {
			continue
		}
		if refusal := l.refusal(int(i)); cause.Reason == "" || refusal.Key == cause.Key && refusal.Need < cause.Need {
			cause = refusal
		}
	}
	if cause.Reason != "" && c.blockedBy.tally == nil && !r.hindsight {
		return m.none, cause
	}
	return m.where(func(i int) bool { return offers.Test(uint(i)) && l.Room(i) != nil }), cause
}

// A blame is the tally that kept a pod out, and the pod's own rule that reads
// it, which is nil if other pods' anti-affinity is at fault.
type blame struct {
	tally *tally
	rule  *rule
}

func (b blame) cause() model.Cause {
	cause := model.Cause{Reason: model.TopologyConflict, Key: "domain", Detail: "the topology rules of the pods placed with it"}
	if b.tally != nil {
		cause.Key, cause.Detail = b.tally.key, "other pods' anti-affinity to it"
	}
	if b.rule != nil {
		cause.Detail = "its " + b.rule.name
	}
	return cause
}

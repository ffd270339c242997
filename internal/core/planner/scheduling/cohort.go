package scheduling

import (
	"cmp"
	"slices"

	"github.com/bits-and-blooms/bitset"
	corev1 "k8s.io/api/core/v1"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/packing"
)

// A cohort is the pods of one shape in a request, with the rules they follow.
type cohort struct {
	*shapeInfo
	// waiting holds the pods that have no step yet.
	waiting []*model.Pod

	// rules holds its own topology rules: first those that must hold, then the
	// preferences still kept, the strongest first.
	rules []*rule
	// countedBy holds the tallies that count its pods.
	countedBy []*tally
	// leads reports that some pod wants to share a node with one of these.
	leads bool
	// wishes holds the preferred node terms still kept, the strongest first.
	wishes []model.NodeRule
	// fussy avoids PreferNoSchedule taints.
	fussy bool

	// must is what the hard rules allow, and like what the preferences do too.
	must, like *reach
	// lazyOffers and lazyCells follow from like.
	lazyOffers *bitset.BitSet
	lazyCells  []prospect
	// Once scouted, ahead holds the hosts that are yet to be tried, and passed
	// those that only a topology rule refused.
	ahead, passed []*host
	scouted       bool

	// lots holds the lots that its next pod may be added to.
	lots []*lot

	// held keeps it to the zone of a claim that it shares, if there is one.
	held []model.NodeRule
	// localSharers counts the pods with which it shares local claims, if there are any.
	localSharers *tally

	lesson *lesson
	// bought counts the pods sent to new nodes, by cell.
	bought map[*cell]int
	// blockedBy is the rule that last kept a pod out of every cell.
	blockedBy blame
}

// gather groups pods by shape, the hardest to place first.
func (w *Scheduler) gather(pods []*model.Pod) []*cohort {
	byShape := map[*model.PodSpec]*cohort{}
	var cohorts []*cohort
	for _, p := range pods {
		c := byShape[p.Spec]
		if c == nil {
			c = &cohort{shapeInfo: w.info(p.Spec)}
			byShape[p.Spec] = c
			cohorts = append(cohorts, c)
		}
		c.waiting = append(c.waiting, p)
	}
	for _, c := range cohorts {
		slices.SortFunc(c.waiting, model.ByAge)
	}
	slices.SortFunc(cohorts, func(a, b *cohort) int {
		if order := cmp.Or(cmp.Compare(b.Priority, a.Priority), cmp.Compare(b.bulk(), a.bulk())); order != 0 {
			return order
		}
		return cmp.Compare(a.Key, b.Key)
	})
	return cohorts
}

func (c *cohort) bulk() int64 { return bulkOf(c.size) }

// bulkOf orders sizes, counting a core as 4 GiB as general-purpose types do.
func bulkOf(size packing.Vector) int64 { return size[dimCPU] + size[dimMemory]/(4<<30/1000) }

// compile gives every cohort its rules, and every rule its counts.
func (r *run) compile() {
	r.compileLocalClaims()
	for _, c := range r.cohorts {
		r.compileRules(c)
	}
	for _, c := range r.cohorts {
		r.findRepellers(c)
	}
	byAnchor := map[feature][]*tally{}
	for _, t := range r.tallies {
		r.recount(t)
		for _, f := range t.selector.anchors {
			byAnchor[f] = append(byAnchor[f], t)
		}
	}
	for _, c := range r.cohorts {
		eachFeature(c.PodSpec, func(f feature) {
			for _, t := range byAnchor[f] {
				if t.selector.matches(c.PodSpec) {
					c.countedBy = append(c.countedBy, t)
					t.readers++
					t.waiting += len(c.waiting)
				}
			}
		})
		// Tags follow map order in part, and the first tally to refuse a pod is blamed.
		slices.SortFunc(c.countedBy, func(a, b *tally) int { return cmp.Or(cmp.Compare(a.key, b.key), cmp.Compare(a.tag, b.tag)) })
	}
	r.findLeaders()
	r.shareOutReplicas()
}

func (r *run) compileRules(c *cohort) {
	soft := !r.snapshot.Options.IgnorePreferences && !c.lesson.withoutPreferences
	r.compileSpread(c, soft)
	r.compileAffinity(c, soft)
	for _, term := range c.AntiAffinity {
		if term.Weight == 0 || soft {
			r.addRule(c, rule{kind: atMost, weight: term.Weight, name: "anti-affinity"}, tallyKey{selector: r.index().pods(term.Selector), key: term.TopologyKey})
		}
	}
	for _, port := range c.HostPorts {
		r.addRule(c, rule{kind: atMost, name: portName(port)}, tallyKey{selector: r.index().clashing(port), key: corev1.LabelHostname})
	}
	// The first replica's node would be bought too small for the others.
	if slices.ContainsFunc(c.rules, (*rule).keepsReplicasTogether) {
		c.rules = slices.DeleteFunc(c.rules, (*rule).keepsReplicasApart)
	}
	slices.SortStableFunc(c.rules, func(a, b *rule) int {
		return cmp.Or(cmp.Compare(oneIf(a.weight > 0), oneIf(b.weight > 0)), cmp.Compare(b.weight, a.weight))
	})

	c.must = r.reach(c.nodeRules(false), c.PodSpec, false)
	c.like = c.must
	if soft {
		c.fussy = r.softTaints
		byWeight := func(a, b model.PreferredTerm) int { return cmp.Compare(b.Weight, a.Weight) }
		for _, p := range slices.SortedStableFunc(slices.Values(c.PreferredNodes), byWeight) {
			c.wishes = append(c.wishes, model.NodeRule{Terms: []model.NodeTerm{p.Term}})
		}
		r.keepPossibleWishes(c)
	}
}

// compileAffinity counts, as the scheduler does, only the pods that match all
// of the required terms.
func (r *run) compileAffinity(c *cohort, soft bool) {
	var required []model.PodSelector
	for _, term := range c.Affinity {
		if term.Weight == 0 {
			required = append(required, term.Selector)
		}
	}
	var together []*rule
	var peers []*tally
	for _, term := range c.Affinity {
		ru := rule{kind: beside, weight: term.Weight, name: "pod affinity"}
		if term.Weight == 0 {
			added := r.addRule(c, ru, tallyKey{selector: r.index().pods(required...), key: term.TopologyKey})
			together, peers = append(together, added), append(peers, added.tally)
		} else if soft {
			added := r.addRule(c, ru, tallyKey{selector: r.index().pods(term.Selector), key: term.TopologyKey})
			added.peers = []*tally{added.tally}
		}
	}
	for _, ru := range together {
		ru.peers = peers
	}
}

func (r *run) addRule(c *cohort, ru rule, key tallyKey) *rule {
	ru.tally, ru.self = r.tally(key), oneIf(key.selector.matches(c.PodSpec))
	if ru.kind == atMost && key.eligible == nil {
		ru.most = ru.self
	}
	ru.tally.readers += 1 - ru.self
	c.rules = append(c.rules, &ru)
	return &ru
}

// findRepellers makes tallies for the anti-affinity of pods on hosts against the cohort.
func (r *run) findRepellers(c *cohort) {
	if len(r.hosts) == 0 {
		return
	}
	eachFeature(c.PodSpec, func(f feature) {
		for _, rep := range r.index().repellers[f] {
			if !r.repelling[rep] && rep.selector.matches(c.PodSpec) {
				r.repelling[rep] = true
				t := r.tally(tallyKey{selector: rep.selector, key: rep.key})
				t.repellers = append(t.repellers, rep.owner)
			}
		}
	})
}

func (r *run) findLeaders() {
	followed := map[*tally]bool{}
	for _, c := range r.cohorts {
		for _, ru := range c.rules {
			if ru.kind == beside && ru.tally.perNode() {
				followed[ru.tally] = true
			}
		}
	}
	for _, c := range r.cohorts {
		c.leads = slices.ContainsFunc(c.countedBy, func(t *tally) bool { return followed[t] })
	}
}

// nodeRules returns the shape's node rules, and the labels that its topology
// rules need a node to have.
func (c *cohort) nodeRules(withPreferences bool) []model.NodeRule {
	rules := append(slices.Clip(c.NodeRules), c.held...)
	for _, ru := range c.rules {
		if ru.kind != atMost && !ru.tally.perNode() && (ru.weight == 0 || withPreferences) {
			rules = append(rules, hasLabel(ru.tally.key))
		}
	}
	if withPreferences {
		rules = append(rules, c.wishes...)
	}
	return rules
}

// broken returns the tally that keeps a pod of the cohort from a location, and
// the rule that reads it, which is nil if another pod's rule is at fault. A
// location that is no node yet has no bearing on rules about single nodes.
func (c *cohort) broken(at location, withPreferences bool) (*tally, *rule) {
	_, isNode := at.domain(corev1.LabelHostname)
	for _, ru := range c.rules {
		if (ru.weight == 0 || withPreferences) && (isNode || !ru.tally.perNode()) && !ru.holdsAt(at) {
			return ru.tally, ru
		}
	}
	for _, t := range c.countedBy {
		if !t.hasRoom(at) {
			return t, nil
		}
	}
	return nil, nil
}

func (c *cohort) admittedAt(at location, withPreferences bool) bool {
	t, _ := c.broken(at, withPreferences)
	return t == nil
}

// record counts a pod of the cohort at a location. Only hard rules bind the
// pods that come later.
func (c *cohort) record(at location, counts func(eligible *reach) bool) {
	for _, t := range c.countedBy {
		if t.eligible == nil || counts(t.eligible) {
			t.count(at)
		}
	}
	for _, ru := range c.rules {
		if ru.kind == atMost && ru.weight == 0 {
			ru.tally.cap(at, ru.most)
		}
	}
}

// domainKeys returns the topology keys, other than the node's name, whose value
// matters for the cohort.
func (c *cohort) domainKeys() []string {
	var keys []string
	add := func(t *tally) {
		if !t.perNode() && !slices.Contains(keys, t.key) {
			keys = append(keys, t.key)
		}
	}
	for _, ru := range c.rules {
		add(ru.tally)
	}
	for _, t := range c.countedBy {
		add(t)
	}
	slices.Sort(keys)
	return keys
}

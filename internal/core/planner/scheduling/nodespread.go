package scheduling

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	"github.com/bits-and-blooms/bitset"
	corev1 "k8s.io/api/core/v1"

	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/packing"
)

// A hard spread over nodes lets a node hold more than maxSkew pods only if every
// other node has its share too. A packer cannot promise that, so it first gives
// each new node at most maxSkew. Where that is what sets the number of nodes,
// the pods are instead dealt evenly into some number of bundles, one to a node,
// and the packer adds the other pods. The replay refuses a number that leaves
// some node without a bundle, and the cheapest number that holds is kept.

// nodeSpread returns the cohort's hard spread over nodes, or nil. The API server
// allows a pod one.
func (c *cohort) nodeSpread() *rule {
	if at := slices.IndexFunc(c.rules, (*rule).spreadsOverNodes); at >= 0 {
		return c.rules[at]
	}
	return nil
}

// newNodeBreaksSpread reports whether pods were seated on the strength of a
// minimum that a new node has since lowered.
func (r *run) newNodeBreaksSpread() bool {
	return slices.ContainsFunc(r.steps, func(s *step) bool {
		return s.void && s.host != nil && s.cohort.nodeSpread() != nil
	})
}

// spreadBundlesOf returns the bundles that a cohort's pods are dealt into, or
// nil. Cohorts whose rules count the same nodes share them.
func (r *run) spreadBundlesOf(c *cohort) []*lot {
	if r.request.spreadNodes == nil || c.nodeSpread() == nil {
		return nil
	}
	counted := c.nodeSpread().tally.eligible.offers()
	if r.spreadBundles == nil {
		r.spreadBundles = map[*bitset.BitSet][]*lot{}
	}
	if _, made := r.spreadBundles[counted]; !made {
		var bundles []*lot
		tag := packing.Tag(len(r.tallies) + len(r.spreadBundles))
		for range r.request.spreadNodes[counted] {
			l := &lot{
				bundle: true, hostname: unnamed + "bundle" + strconv.Itoa(len(r.lots)), allowed: r.market().all,
				size: make(packing.Vector, len(r.dims)), marks: []packing.Tag{tag}, caps: []packing.Cap{{Tag: tag, Max: 1}},
			}
			bundles, r.lots, r.bundles = append(bundles, l), append(r.lots, l), append(r.bundles, l)
		}
		r.spreadBundles[counted] = bundles
	}
	return r.spreadBundles[counted]
}

// newHostnames returns the domains that new nodes add to a cohort's spread over nodes.
func (r *run) newHostnames(c *cohort) []string {
	var names []string
	for _, l := range r.spreadBundlesOf(c) {
		names = append(names, l.hostname)
	}
	if names == nil && r.request.emptyNode {
		return []string{unnamed}
	}
	return names
}

// A bundleInCell is the location of a bundle's node.
type bundleInCell struct {
	*cell
	hostname string
}

// domain implements [location].
func (b bundleInCell) domain(key string) (string, bool) {
	if key == corev1.LabelHostname {
		return b.hostname, true
	}
	return b.cell.domain(key)
}

// joinEmptiest puts one pod into the bundle with the fewest like it that takes it.
func (r *run) joinEmptiest(c *cohort, bundles []*lot) bool {
	counts := c.nodeSpread().tally.counts
	slices.SortStableFunc(bundles, func(a, b *lot) int {
		return cmp.Or(cmp.Compare(counts[a.hostname], counts[b.hostname]), cmp.Compare(bulkOf(a.size), bulkOf(b.size)))
	})
	prospects := slices.SortedStableFunc(slices.Values(r.prospects(c)), func(a, b prospect) int { return r.compareProspects(c, a, b) })
	// Dealing sees to the spread. The packer must still keep other pods away.
	repels := func(ru *rule) bool { return ru.kind == atMost && !ru.keepsReplicasApart() }
	for _, l := range bundles {
		size := slices.Clone(l.size)
		size.Add(c.size, 1)
		for _, p := range prospects {
			at := bundleInCell{p.cell, l.hostname}
			if !c.admittedAt(at, true) {
				continue
			}
			p.allowed = r.market().and(p.allowed, l.allowed)
			if _, ok := r.bestOffer(p.allowed, size); ok {
				l.steps = append(l.steps, r.send(c, p, at))
				l.allowed, l.size = p.allowed, size
				l.marks, l.caps = append(l.marks, c.marks()...), append(l.caps, c.capsWhere(repels)...)
				return true
			}
		}
	}
	return false
}

// A spreadGroup is the pods whose spread over nodes counts the same offers.
type spreadGroup struct {
	counted *bitset.BitSet
	// nodes is how many new nodes its pods need at maxSkew each, and cells how
	// many other domains, such as zones, those nodes must be shared among.
	nodes, cells int
	// hopeful reports that no running node is left without one of some rule's pods.
	hopeful bool
}

// spreadGroups returns the groups that might do with fewer nodes.
func (r *run) spreadGroups() []*spreadGroup {
	unseated := map[*tally]int{}
	for _, s := range r.steps {
		if ru := s.cohort.nodeSpread(); ru != nil && (s.host == nil || s.void) {
			unseated[ru.tally]++
		}
	}
	var groups []*spreadGroup
	for _, c := range r.cohorts {
		ru := c.nodeSpread()
		if ru == nil || c.Blocker != nil || unseated[ru.tally]+len(c.waiting) == 0 {
			continue
		}
		t := ru.tally
		at := slices.IndexFunc(groups, func(g *spreadGroup) bool { return g.counted == t.eligible.offers() })
		if at < 0 {
			at, groups = len(groups), append(groups, &spreadGroup{counted: t.eligible.offers(), cells: 1})
		}
		g := groups[at]
		g.nodes = max(g.nodes, (unseated[t]+len(c.waiting)+ru.most-1)/max(1, ru.most))
		g.cells = max(g.cells, len(r.prospects(c)))
		g.hopeful = g.hopeful || !slices.ContainsFunc(r.domainsOfHosts(t), func(name string) bool { return t.counts[name] == 0 })
	}
	return slices.DeleteFunc(groups, func(g *spreadGroup) bool {
		// Past twice as many, other pods alone need more nodes than the group has pods for.
		return !g.hopeful || g.nodes < 2 || r.newNodesAmong(g.counted) > 2*g.nodes
	})
}

func (r *run) newNodesAmong(offers *bitset.BitSet) int {
	n := 0
	for _, node := range r.nodes {
		n += oneIf(offers.Test(uint(node.offer)))
	}
	return n
}

// onFewerNodes looks for a better placement with several pods of a spread on
// each node: first with as many nodes for every group, then for each on its own.
func (w *Scheduler) onFewerNodes(best Placement) Placement {
	const mostGroups = 4
	groups := best.run.spreadGroups()
	if len(groups) == 0 {
		return best
	}
	best = w.dealOver(best, groups)
	if len(groups) > 1 && !best.run.request.Quick {
		for _, g := range groups[:min(mostGroups, len(groups))] {
			best = w.dealOver(best, []*spreadGroup{g})
		}
	}
	return best
}

// dealOver tries ever more nodes for the groups, until more no longer helps.
func (w *Scheduler) dealOver(best Placement, groups []*spreadGroup) Placement {
	request := best.run.request
	attempts, misses := 16, 4
	if request.Quick {
		attempts, misses = 10, 2
	}
	most, cells := 0, 1
	for _, g := range groups {
		most, cells = max(most, g.nodes), max(cells, g.cells)
	}
	// With no running node to make up the difference, zones need equally many.
	fresh := len(w.hosts) == len(request.Leaving)
	for nodes := 1; nodes < most && attempts > 0 && misses > 0; attempts-- {
		counts := map[*bitset.BitSet]int{}
		maps.Copy(counts, request.spreadNodes)
		for _, g := range groups {
			counts[g.counted] = min(nodes, g.nodes)
		}
		request.spreadNodes = counts
		p := Placement{w.attempt(request, nil)}
		switch {
		case p.betterThan(best):
			best = p
		case p.Complete() && p.run.relaxed <= best.run.relaxed:
			misses--
		}
		if nodes = max(nodes+1+nodes/10, p.run.nodesToTry(nodes, groups)); nodes > 2*cells || fresh && nodes > cells {
			nodes += (cells - nodes%cells) % cells
		}
	}
	return best
}

// nodesToTry estimates how many bundles it takes, where so many did not do: enough
// to hold the pods, and more if other pods were given nodes of their own.
func (r *run) nodesToTry(nodes int, groups []*spreadGroup) int {
	next := nodes
	for _, g := range groups {
		next = max(next, (nodes+r.newNodesAmong(g.counted)+1)/2, r.fewestBundles(g))
	}
	return next
}

// fewestBundles returns how many of the largest offers hold the group's pods that have no seat.
func (r *run) fewestBundles(g *spreadGroup) int {
	fewest := 0
	for d := range r.dims {
		var demand, largest int64
		for _, c := range r.cohorts {
			if ru := c.nodeSpread(); ru == nil || ru.tally.eligible.offers() != g.counted || c.Blocker != nil || len(r.prospects(c)) == 0 {
				continue
			}
			pods := int64(c.boughtTotal() + len(c.waiting))
			demand += c.size[d] * pods
			for i := range r.offersFor(c).EachSet() {
				largest = max(largest, r.market().priced[i].Room[d])
			}
			if c.size[d] > 0 {
				each := max(1, largest/c.size[d])
				fewest = max(fewest, int((pods+each-1)/each))
			}
		}
		fewest = max(fewest, int((demand+largest-1)/max(1, largest)))
	}
	return fewest
}

func (p Placement) betterThan(other Placement) bool {
	const epsilon = 1e-9
	order := cmp.Or(cmp.Compare(other.run.placedCount(), p.run.placedCount()), cmp.Compare(p.run.relaxed, other.run.relaxed))
	return order < 0 || order == 0 && p.Price() < other.Price()-epsilon
}

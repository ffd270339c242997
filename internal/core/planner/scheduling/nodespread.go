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

// A hard topology spread over nodes lets a node hold more than maxSkew pods only if every
// other node has its share too. The packer cannot guarantee that, so at first each new
// node gets at most maxSkew pods. Where that cap is what sets the number of nodes, the
// pods are instead distributed evenly over some number of bundles, one per node, and the
// packer adds the other pods. Validation rejects a number that leaves some node without a
// bundle, and the cheapest valid number is kept.

// nodeSpread returns the class's hard spread over nodes, or nil. The API server allows a
// pod at most one.
func (c *equivalenceClass) nodeSpread() *topologyRule {
	if at := slices.IndexFunc(c.rules, (*topologyRule).spreadsOverNodes); at >= 0 {
		return c.rules[at]
	}
	return nil
}

// newNodeBreaksSpread reports whether an assignment to an existing node was rejected for a
// pod that spreads over nodes. That happens when a new node lowers the global minimum.
func (r *run) newNodeBreaksSpread() bool {
	return slices.ContainsFunc(r.assignments, func(asg *assignment) bool {
		return asg.rejected && asg.existing != nil && asg.class.nodeSpread() != nil
	})
}

// spreadBundlesOf returns the bundles that a class's pods are distributed over, or nil.
// Classes whose rules count the same nodes share their bundles.
func (r *run) spreadBundlesOf(c *equivalenceClass) []*podSet {
	if r.request.spreadNodes == nil || c.nodeSpread() == nil {
		return nil
	}
	counted := c.nodeSpread().counter.eligible.offers()
	if r.spreadBundles == nil {
		r.spreadBundles = map[*bitset.BitSet][]*podSet{}
	}
	if _, made := r.spreadBundles[counted]; !made {
		var bundles []*podSet
		tag := packing.Tag(len(r.counters) + len(r.spreadBundles))
		for range r.request.spreadNodes[counted] {
			set := &podSet{
				bundle: true, hostname: placeholderName + "bundle" + strconv.Itoa(len(r.podSets)), allowed: r.offerTable().all,
				podLoad: podLoad{size: make(packing.Vector, len(r.dims))}, tags: []packing.Tag{tag}, caps: []packing.Cap{{Tag: tag, Max: 1}},
			}
			bundles, r.podSets, r.bundles = append(bundles, set), append(r.podSets, set), append(r.bundles, set)
		}
		r.spreadBundles[counted] = bundles
	}
	return r.spreadBundles[counted]
}

// newHostnames returns the domains that new nodes add to a class's spread over nodes.
func (r *run) newHostnames(c *equivalenceClass) []string {
	var names []string
	for _, set := range r.spreadBundlesOf(c) {
		names = append(names, set.hostname)
	}
	if names == nil && r.request.assumeEmptyNode {
		return []string{placeholderName}
	}
	return names
}

// A bundleLocation is the location of a bundle's node.
type bundleLocation struct {
	*topologyDomain
	hostname string
}

// domain implements [location].
func (b bundleLocation) domain(key string) (string, bool) {
	if key == corev1.LabelHostname {
		return b.hostname, true
	}
	return b.topologyDomain.domain(key)
}

// joinEmptiest adds one pod to the bundle that has the fewest matching pods, among those
// that can take it.
func (r *run) joinEmptiest(c *equivalenceClass, bundles []*podSet) bool {
	counts := c.nodeSpread().counter.counts
	slices.SortStableFunc(bundles, func(a, b *podSet) int {
		return cmp.Or(cmp.Compare(counts[a.hostname], counts[b.hostname]), cmp.Compare(scalarSize(a.size), scalarSize(b.size)))
	})
	candidates := slices.SortedStableFunc(slices.Values(r.candidateDomains(c)), func(a, b candidateDomain) int { return r.compareDomains(c, a, b) })
	// The even distribution satisfies the spread, so the packer needs only the caps that
	// keep other pods away.
	excludes := func(ru *topologyRule) bool { return ru.kind == maxCountRule && !ru.keepsReplicasApart() }
	for _, set := range bundles {
		load := r.plusPod(set.podLoad, c.specInfo)
		for _, cand := range candidates {
			at := bundleLocation{cand.topologyDomain, set.hostname}
			if !c.admittedAt(at, true) {
				continue
			}
			cand.allowed = r.offerTable().serving(r.offerTable().and(cand.allowed, set.allowed), load.mix)
			if _, ok := r.bestOffer(cand.allowed, load.size); ok {
				set.assignments = append(set.assignments, r.assignToDomain(c, cand, at))
				set.allowed, set.podLoad = cand.allowed, load
				set.tags, set.caps = append(set.tags, c.tags()...), append(set.caps, c.capsWhere(excludes)...)
				return true
			}
		}
	}
	return false
}

// A spreadGroup is the pods whose spread over nodes counts the same offers.
type spreadGroup struct {
	counted *bitset.BitSet
	// nodes is how many new nodes the pods need at maxSkew each. domains is how many other
	// domains, such as zones, those nodes must be shared among.
	nodes, domains int
	// mayNeedFewer reports that, for some rule, every existing node already has a matching
	// pod, so that the global minimum can be above zero.
	mayNeedFewer bool
}

// spreadGroups returns the groups that might do with fewer nodes.
func (r *run) spreadGroups() []*spreadGroup {
	needNewNode := map[*domainCounter]int{}
	for _, asg := range r.assignments {
		if ru := asg.class.nodeSpread(); ru != nil && (asg.existing == nil || asg.rejected) {
			needNewNode[ru.counter]++
		}
	}
	var groups []*spreadGroup
	for _, c := range r.classes {
		ru := c.nodeSpread()
		if ru == nil || c.Blocker != nil || needNewNode[ru.counter]+len(c.unassigned) == 0 {
			continue
		}
		dc := ru.counter
		at := slices.IndexFunc(groups, func(g *spreadGroup) bool { return g.counted == dc.eligible.offers() })
		if at < 0 {
			at, groups = len(groups), append(groups, &spreadGroup{counted: dc.eligible.offers(), domains: 1})
		}
		g := groups[at]
		g.nodes = max(g.nodes, (needNewNode[dc]+len(c.unassigned)+ru.limit-1)/max(1, ru.limit))
		g.domains = max(g.domains, len(r.candidateDomains(c)))
		g.mayNeedFewer = g.mayNeedFewer || !slices.ContainsFunc(r.domainsOfExisting(dc), func(name string) bool { return dc.counts[name] == 0 })
	}
	return slices.DeleteFunc(groups, func(g *spreadGroup) bool {
		// With over twice as many new nodes, the other pods alone need more nodes than the
		// group has pods for.
		return !g.mayNeedFewer || g.nodes < 2 || r.newNodesAmong(g.counted) > 2*g.nodes
	})
}

func (r *run) newNodesAmong(offers *bitset.BitSet) int {
	n := 0
	for _, node := range r.newNodes {
		n += oneIf(offers.Test(uint(node.offer)))
	}
	return n
}

// retryOnFewerNodes looks for a better placement with several pods of a spread on each
// node. It first tries the same number of nodes for all groups, and then each group on its
// own.
func (sch *Scheduler) retryOnFewerNodes(best Placement) Placement {
	const mostGroups = 4
	groups := best.run.spreadGroups()
	if len(groups) == 0 {
		return best
	}
	best = sch.searchNodeCounts(best, groups)
	if len(groups) > 1 && !best.run.request.Quick {
		for _, g := range groups[:min(mostGroups, len(groups))] {
			best = sch.searchNodeCounts(best, []*spreadGroup{g})
		}
	}
	return best
}

// searchNodeCounts tries ever more nodes for the groups, until more no longer helps.
func (sch *Scheduler) searchNodeCounts(best Placement, groups []*spreadGroup) Placement {
	request := best.run.request
	attempts, misses := 16, 4
	if request.Quick {
		attempts, misses = 10, 2
	}
	most, domains := 0, 1
	for _, g := range groups {
		most, domains = max(most, g.nodes), max(domains, g.domains)
	}
	// With no existing node to make up a difference, every zone needs the same number of
	// new nodes.
	fresh := len(sch.existing) == len(request.Leaving)
	for nodes := 1; nodes < most && attempts > 0 && misses > 0; attempts-- {
		counts := map[*bitset.BitSet]int{}
		maps.Copy(counts, request.spreadNodes)
		for _, g := range groups {
			counts[g.counted] = min(nodes, g.nodes)
		}
		request.spreadNodes = counts
		p := Placement{sch.attempt(request, nil)}
		switch {
		case p.betterThan(best):
			best = p
		case p.Complete() && p.run.relaxed <= best.run.relaxed:
			misses--
		}
		if nodes = max(nodes+1+nodes/10, p.run.nodesToTry(nodes, groups)); nodes > 2*domains || fresh && nodes > domains {
			nodes += (domains - nodes%domains) % domains
		}
	}
	return best
}

// nodesToTry estimates how many bundles to try next, after the given number failed: enough
// to hold the pods, and more if other pods got nodes of their own.
func (r *run) nodesToTry(nodes int, groups []*spreadGroup) int {
	next := nodes
	for _, g := range groups {
		next = max(next, (nodes+r.newNodesAmong(g.counted)+1)/2, r.fewestBundles(g))
	}
	return next
}

// fewestBundles returns how many of the largest offers it takes to hold the group's pods
// that are not on an existing node.
func (r *run) fewestBundles(g *spreadGroup) int {
	fewest := 0
	for d := range r.dims {
		var demand, largest int64
		for _, c := range r.classes {
			if ru := c.nodeSpread(); ru == nil || ru.counter.eligible.offers() != g.counted || c.Blocker != nil || len(r.candidateDomains(c)) == 0 {
				continue
			}
			pods := int64(c.totalOnNewNodes() + len(c.unassigned))
			demand += c.size[d] * pods
			for i := range r.offersFor(c).EachSet() {
				largest = max(largest, r.offerTable().priced[i].Room[d])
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
	return order < 0 || order == 0 && p.rank() < other.rank()-epsilon
}

package scheduling

import (
	"math"

	corev1 "k8s.io/api/core/v1"

	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/packing"
)

// A location is somewhere a pod could go, as topology rules see it.
type location interface {
	// domain returns the location's value for a topology key.
	domain(key string) (string, bool)
}

// A tally counts the pods of a selector in each domain of a topology key.
type tally struct {
	tallyKey
	// tag names the tally to package packing, if its domains are single nodes.
	tag    packing.Tag
	counts map[string]int
	total  int
	// waiting is how many of the request's pods the selector picks.
	waiting int
	// version changes whenever counts does.
	version int
	// caps holds the most that the pods in a domain let its count be.
	caps map[string]int
	// repellers are the pods on hosts that set caps.
	repellers []*shapeInfo
	// readers is how many cohorts own the tally or are counted by it.
	readers int
}

type tallyKey struct {
	selector *selector
	key      string
	// eligible is set for topology spread, which counts only some nodes and
	// leaves out pods that are being deleted.
	eligible *reach
}

func (t *tally) perNode() bool { return t.key == corev1.LabelHostname }

// recount starts over from the pods on the hosts that stay.
func (r *run) recount(t *tally) {
	t.counts, t.caps, t.total = nil, nil, 0
	t.version++
	for _, info := range r.index().members(t.selector) {
		for h, deleting := range r.residentsOf(info) {
			if !r.leaving[h.index] && (t.eligible == nil || !deleting && t.eligible.includes(h)) {
				t.count(h)
			}
		}
	}
	for _, owner := range t.repellers {
		most := oneIf(t.selector.matches(owner.PodSpec))
		for h := range r.residentsOf(owner) {
			if !r.leaving[h.index] {
				t.cap(h, most)
			}
		}
	}
}

func (t *tally) count(at location) { t.add(at, 1) }

func (t *tally) add(at location, n int) {
	if domain, ok := at.domain(t.key); ok {
		if t.counts == nil {
			t.counts = map[string]int{}
		}
		t.counts[domain] += n
		t.total += n
		t.version++
	}
}

func (t *tally) cap(at location, most int) {
	domain, ok := at.domain(t.key)
	if was, capped := t.caps[domain]; ok && (!capped || most < was) {
		if t.caps == nil {
			t.caps = map[string]int{}
		}
		t.caps[domain] = most
	}
}

// hasRoom reports whether the pods at a location allow one more of the tally's.
func (t *tally) hasRoom(at location) bool {
	if len(t.caps) == 0 {
		return true
	}
	domain, ok := at.domain(t.key)
	most, capped := t.caps[domain]
	return !ok || !capped || t.counts[domain] < most
}

type ruleKind int

const (
	// atMost bounds a domain's count: anti-affinity, host ports, and the wish to
	// have replicas on several nodes.
	atMost ruleKind = iota
	// even bounds a domain's lead over the emptiest: topology spread.
	even
	// beside needs a counted pod in the domain: affinity.
	beside
)

// A rule is one of a pod's own topology constraints.
type rule struct {
	kind  ruleKind
	tally *tally
	// self is 1 if the pod is itself counted.
	self int
	// most is the bound for atMost and the greatest skew for even.
	most int
	// weight is zero for a rule that must hold, and else ranks the preference.
	weight int32
	// name describes the rule for messages.
	name string

	// minDomains and domains belong to even.
	minDomains int
	domains    []string
	// least is the count of the emptiest domain, as of the tally's version leastAt.
	least, leastAt int
	// peers belongs to beside: the tallies of all the terms that hold together.
	peers []*tally
}

func (r *rule) holdsAt(at location) bool {
	domain, ok := at.domain(r.tally.key)
	if !ok {
		return r.kind == atMost
	}
	count := r.tally.counts[domain]
	switch r.kind {
	case even:
		return count+r.self <= r.most || count+r.self-r.emptiest() <= r.most
	case beside:
		return count > 0 || r.mayLead()
	default:
		return count+r.self <= r.most
	}
}

func (r *rule) setDomains(domains []string) { r.domains, r.leastAt = domains, -1 }

func (r *rule) emptiest() int {
	if len(r.domains) < max(1, r.minDomains) || len(r.tally.counts) < len(r.domains) {
		return 0
	}
	if r.leastAt != r.tally.version {
		r.least, r.leastAt = math.MaxInt, r.tally.version
		for _, domain := range r.domains {
			r.least = min(r.least, r.tally.counts[domain])
		}
	}
	return r.least
}

// spreadsOverNodes reports whether the rule is a hard spread over hostnames.
func (r *rule) spreadsOverNodes() bool { return r.kind == even && r.tally.perNode() }

// mayLead reports whether the pod is the first of a group that attracts itself,
// which the scheduler lets go anywhere.
func (r *rule) mayLead() bool {
	for _, t := range r.peers {
		if t.total > 0 {
			return false
		}
	}
	return r.self == 1
}

func oneIf(b bool) int {
	if b {
		return 1
	}
	return 0
}

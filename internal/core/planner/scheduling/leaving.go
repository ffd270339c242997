package scheduling

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

// To kube-scheduler a leaving node is a domain for as long as it exists, and
// each of its pods counts until it is evicted. Only a spread constraint that
// honours taints passes it over.

var leavingTaints = []corev1.Taint{{Key: model.TaintDisrupted, Effect: corev1.TaintEffectNoSchedule}}

// countsLeaving reports whether a spread's tally counts a host that is being drained.
func (t *tally) countsLeaving(h *host) bool {
	return t.eligible != nil && t.eligible.includes(h) && t.eligible.tolerates(leavingTaints)
}

// countLeaving makes spread rules see the leaving nodes as the scheduler does.
func (r *rehearsal) countLeaving() {
	r.resetTallies()
	for _, n := range r.request.Leaving {
		for _, p := range n.Pods {
			if r.cohortOf[p.Spec] != nil && p.Deleted.IsZero() {
				r.origin[p] = r.hostOf[n]
				r.stay(p, 1)
			}
		}
	}
	for _, c := range r.cohorts {
		for _, ru := range c.rules {
			if ru.kind == even {
				r.addLeavingDomains(ru)
			}
		}
	}
}

func (r *rehearsal) addLeavingDomains(ru *rule) {
	domains := slices.Clip(ru.domains)
	for _, n := range r.request.Leaving {
		if h := r.hostOf[n]; ru.tally.countsLeaving(h) {
			domains = ru.tally.withDomain(domains, h)
		}
	}
	ru.setDomains(domains)
}

// stay adds a pod to the spread counts of the node that it is leaving, or with -1 takes it off.
func (r *rehearsal) stay(p *model.Pod, n int) {
	h := r.origin[p]
	if h == nil {
		return
	}
	c := r.cohortOf[p.Spec]
	if c.nodeSpread() != nil {
		if r.leftOn[c] == nil {
			r.leftOn[c] = map[*host]int{}
		}
		r.leftOn[c][h] += n
	}
	for _, t := range c.countedBy {
		if t.countsLeaving(h) {
			t.add(h, n)
		}
	}
}

// othersGoFirst reports whether another leaving node has more pods of the same
// spread over nodes. The emptiest node sets how many any may hold, so they are
// emptied evenly.
func (r *rehearsal) othersGoFirst(p *model.Pod) bool {
	c, from := r.cohortOf[p.Spec], r.origin[p]
	ru := c.nodeSpread()
	if ru == nil || from == nil || !ru.tally.countsLeaving(from) {
		return false
	}
	left := r.leftOn[c]
	for _, pods := range left {
		if pods > left[from] {
			return true
		}
	}
	return false
}

// moveAfterRemoval binds pods that only their own emptied node keeps out, and
// returns the others. A spread over nodes would otherwise need an empty new
// node for each of a node's last pods. These successors wait for the removal,
// so they are few: one for a PDB, or else a quarter of the replicas.
func (r *rehearsal) moveAfterRemoval(waiting []*model.Pod) []*model.Pod {
	byPDB, byTally := map[*model.PDB]bool{}, map[*tally]int{}
	return slices.DeleteFunc(waiting, func(p *model.Pod) bool {
		ru := r.cohortOf[p.Spec].nodeSpread()
		if ru == nil {
			return false
		}
		var pdb *model.PDB
		if at := slices.IndexFunc(r.snapshot.PDBs, func(b *model.PDB) bool { return b.Covers(p) }); at >= 0 {
			pdb = r.snapshot.PDBs[at]
		}
		if byPDB[pdb] || byTally[ru.tally] >= max(1, ru.tally.total/4) {
			return false
		}
		defer ru.setDomains(ru.domains)
		ru.setDomains(r.domainsOfFleet(ru.tally))
		moved := r.move(p)
		byPDB[pdb], byTally[ru.tally] = moved && pdb != nil, byTally[ru.tally]+oneIf(moved)
		return moved
	})
}

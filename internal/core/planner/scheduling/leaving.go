package scheduling

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

// To kube-scheduler, a node that is being drained is a topology domain for as long as it
// exists, and each of its pods counts until it is evicted. Only a spread constraint with
// nodeTaintsPolicy: Honor ignores the node.

var leavingTaints = []corev1.Taint{{Key: model.TaintDisrupted, Effect: corev1.TaintEffectNoSchedule}}

// countsLeaving reports whether a spread constraint's counter includes a node that is
// being drained.
func (dc *domainCounter) countsLeaving(ni *nodeInfo) bool {
	return dc.eligible != nil && dc.eligible.includes(ni) && dc.eligible.tolerates(leavingTaints)
}

// countLeaving makes spread rules see the leaving nodes as the scheduler does.
func (sim *bindingSimulation) countLeaving() {
	sim.resetCounters()
	for _, n := range sim.request.Leaving {
		for _, p := range n.Pods {
			if sim.classOf[p.Spec] != nil && p.Deleted.IsZero() {
				sim.origin[p] = sim.nodeInfoOf(n)
				sim.countOnOrigin(p, 1)
			}
		}
	}
	for _, c := range sim.classes {
		for _, ru := range c.rules {
			if ru.kind == spreadRule {
				sim.addLeavingDomains(ru)
			}
		}
	}
}

func (sim *bindingSimulation) addLeavingDomains(ru *topologyRule) {
	domains := slices.Clip(ru.domains)
	for _, n := range sim.request.Leaving {
		if ni := sim.nodeInfoOf(n); ru.counter.countsLeaving(ni) {
			domains = ru.counter.withDomain(domains, ni)
		}
	}
	ru.setDomains(domains)
}

// countOnOrigin adds n, which is 1 or -1, to the spread counts of the node that a pod is
// leaving.
func (sim *bindingSimulation) countOnOrigin(p *model.Pod, n int) {
	ni := sim.origin[p]
	if ni == nil {
		return
	}
	c := sim.classOf[p.Spec]
	if c.nodeSpread() != nil {
		if sim.leftOn[c] == nil {
			sim.leftOn[c] = map[*nodeInfo]int{}
		}
		sim.leftOn[c][ni] += n
	}
	for _, dc := range c.countedBy {
		if dc.countsLeaving(ni) {
			dc.add(ni, n)
		}
	}
}

// othersGoFirst reports whether another leaving node has more pods of the same spread over
// nodes. The emptiest node limits how many pods any node may hold, so the leaving nodes
// are drained evenly.
func (sim *bindingSimulation) othersGoFirst(p *model.Pod) bool {
	c, from := sim.classOf[p.Spec], sim.origin[p]
	ru := c.nodeSpread()
	if ru == nil || from == nil || !ru.counter.countsLeaving(from) {
		return false
	}
	left := sim.leftOn[c]
	for _, pods := range left {
		if pods > left[from] {
			return true
		}
	}
	return false
}

// rescheduleAfterRemoval binds the pods that are blocked only because their own drained
// node is an empty domain, and returns the other pods. Without this, a spread over nodes
// would need an empty new node for each of a node's last pods. The replacement pods stay
// pending until the node is removed, so only a few are allowed: one per PDB, and at most a
// quarter of the replicas.
func (sim *bindingSimulation) rescheduleAfterRemoval(waiting []*model.Pod) []*model.Pod {
	byPDB, byCounter := map[*model.PDB]bool{}, map[*domainCounter]int{}
	return slices.DeleteFunc(waiting, func(p *model.Pod) bool {
		ru := sim.classOf[p.Spec].nodeSpread()
		if ru == nil {
			return false
		}
		pdbs := slices.DeleteFunc(slices.Clone(sim.snapshot.PDBs), func(b *model.PDB) bool { return !b.Covers(p) })
		if slices.ContainsFunc(pdbs, func(b *model.PDB) bool { return byPDB[b] }) || byCounter[ru.counter] >= max(1, ru.counter.total/4) {
			return false
		}
		defer ru.setDomains(ru.domains)
		ru.setDomains(sim.domainsOfFleet(ru.counter))
		moved := sim.reschedule(p)
		for _, pdb := range pdbs {
			byPDB[pdb] = moved
		}
		byCounter[ru.counter] += oneIf(moved)
		return moved
	})
}

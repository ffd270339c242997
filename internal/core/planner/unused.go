package planner

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/bill"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/move"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/scheduling"
)

// A plannedNode is a node of the planned fleet that has pods.
type plannedNode struct {
	// node is nil for a launch.
	node               *model.Node
	pool, capacityType string
	instance           bill.Instance
	pods               []*model.Pod
	// covered reports that it adds nothing to the bill.
	covered bool
}

// explainUnused says what keeps the planned fleet from using each commitment that it leaves over.
func (p *Preview) explainUnused(planned, eventual model.Bill) (causes []model.Cause) {
	var nodes []plannedNode
	for i, use := range planned.Commitments {
		if use.Left == 0 {
			continue
		}
		if nodes == nil {
			nodes = p.plannedNodes()
		}
		cause := model.Cause{Reason: model.CommitmentUnused, Subject: use.Name, Figures: model.Figures{Price: use.Unused}}
		if eventual.Commitments[i].Left < use.Left/2 {
			cause.Detail = "consolidation will use it once budgets and waits allow"
		} else {
			cause.Detail = p.whyUnused(use.Commitment, nodes)
		}
		causes = append(causes, cause)
	}
	return causes
}

// plannedNodes lists the dearest first.
func (p *Preview) plannedNodes() []plannedNode {
	var nodes []plannedNode
	staying := p.Staying()
	for i, instance := range bill.OfNodes(staying) {
		n := staying[i]
		pods := slices.DeleteFunc(slices.Clone(n.Pods), func(pod *model.Pod) bool { return !pod.Movable() })
		nodes = append(nodes, plannedNode{node: n, pool: n.Pool, capacityType: n.CapacityType(), instance: instance, pods: pods})
	}
	for _, l := range p.Launches() {
		nodes = append(nodes, plannedNode{pool: l.Pool, capacityType: l.CapacityType, instance: bill.OfChoice(l.Choices[0], l.Labels), pods: l.Pods})
	}
	fleet := bill.NewFleet(p.Snapshot).With(bill.OfFleet(staying, p.Launches())...)
	covered := map[bill.Instance]bool{}
	nodes = slices.DeleteFunc(nodes, func(n plannedNode) bool { return len(n.pods) == 0 })
	for i, n := range nodes {
		if _, known := covered[n.instance]; !known {
			covered[n.instance] = fleet.Without(n.instance).Covers(n.instance) > n.instance.Coverable()-move.Epsilon
		}
		nodes[i].covered = covered[n.instance] || n.capacityType == model.Reserved
	}
	slices.SortStableFunc(nodes, func(a, b plannedNode) int { return cmp.Compare(b.instance.Price, a.instance.Price) })
	return nodes
}

// mostSamples bounds the pods that are tried on a commitment's instance types.
const mostSamples = 200

// whyUnused tries one pod of each kind on what a commitment covers. It takes them from the uncovered
// nodes, if there are any.
func (p *Preview) whyUnused(c *model.Commitment, nodes []plannedNode) string {
	uncovered := slices.DeleteFunc(slices.Clone(nodes), func(n plannedNode) bool { return n.covered })
	if len(uncovered) > 0 {
		nodes = uncovered
	}
	request, nodeOf, seen := scheduling.Request{SkipNode: move.EveryNode, Quick: true}, map[*model.Pod]plannedNode{}, map[*model.PodSpec]bool{}
	for _, n := range nodes {
		if n.node != nil {
			request.Leaving = append(request.Leaving, n.node)
		}
		for _, pod := range n.pods {
			if !seen[pod.Spec] && len(seen) < mostSamples {
				seen[pod.Spec], nodeOf[pod], request.Pods = true, n, append(request.Pods, pod)
			}
		}
	}
	request.Replaces = request.Leaving
	trial := *p.Snapshot
	trial.Pools = coveredPools(trial.Pools, c)
	if len(trial.Pools) == 0 {
		return "no pool's EC2NodeClass can launch an instance that it covers"
	}
	placement := scheduling.NewScheduler(&trial, request.Pods).Place(request)
	if len(placement.Launches()) == 0 && len(request.Pods) > 0 {
		u := placement.Unschedulable()[0]
		if u.Cause.Reason == model.NoOfferings {
			return fmt.Sprintf("pool %s does not allow what it covers: %s", u.Cause.Pool, u.Cause.Detail)
		}
		return fmt.Sprintf("no pod that needs it can run on what it covers; for %s, %s", u.Pods[0].Spec.Workload, u.Cause.Message())
	}
	if len(uncovered) == 0 {
		return "there is not enough demand: commitments cover every node that has pods"
	}
	why := ""
	for _, l := range placement.Launches() {
		for _, pod := range l.Pods {
			obstacle := p.obstacle(nodeOf[pod], l)
			if obstacle == "" {
				return "what is left is too little for a node that would lower the bill by enough"
			}
			why = cmp.Or(why, obstacle)
		}
	}
	return why
}

// obstacle returns what keeps a pod of an uncovered node from a covered launch that could run it, or "".
func (p *Preview) obstacle(n plannedNode, covered model.Launch) string {
	own := p.Snapshot.Pool(n.pool)
	if own == nil {
		return fmt.Sprintf("node %s belongs to no pool, so its pods are not moved", n.node.DisplayName())
	}
	if own.Weight > p.Snapshot.Pool(covered.Pool).Weight {
		return fmt.Sprintf("pool %s has a higher weight than pool %s, which could use it", own.Name, covered.Pool)
	}
	if kind := own.Class.Type(n.instance.Type); covered.Choices[0].Type.Special && kind != nil && !kind.Special {
		return "bare-metal and accelerated types are bought only for pods that need them"
	}
	at := slices.IndexFunc(p.Disrupt.Kept, func(k model.KeptNode) bool { return n.node != nil && k.Node.ID() == n.node.ID() })
	if at < 0 || slices.Contains([]model.Reason{model.SavingTooSmall, model.CoveredByCommitment}, p.Disrupt.Kept[at].Cause.Reason) {
		return ""
	}
	return fmt.Sprintf("the pods of node %s could use it, but it is kept: %s", n.node.DisplayName(), p.Disrupt.Kept[at].Cause.Message())
}

// coveredPools returns copies of the pools with only the offerings that a commitment covers, and
// leaves out those that have none.
func coveredPools(pools []*model.Pool, c *model.Commitment) (covered []*model.Pool) {
	for _, pool := range pools {
		if pool.Class == nil {
			continue
		}
		narrow, class := *pool, *pool.Class
		narrow.Class, class.Types = &class, nil
		for _, t := range pool.Class.Types {
			kind := *t
			kind.Offerings = slices.DeleteFunc(slices.Clone(t.Offerings), func(o model.Offering) bool {
				return bill.Rate(c, bill.OfChoice(model.Choice{Type: t, Offering: o}, pool.Labels)) == 0
			})
			if len(kind.Offerings) > 0 {
				class.Types = append(class.Types, &kind)
			}
		}
		if len(class.Types) > 0 && pool.Replicas == nil {
			covered = append(covered, &narrow)
		}
	}
	return covered
}

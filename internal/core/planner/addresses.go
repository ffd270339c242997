package planner

import (
	"slices"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/address"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/scheduling"
)

// A node that runs out of addresses stays Ready, and its pods are bound, so
// nothing in Kubernetes helps them. Relief closes the node; provisioning then
// counts its stranded pods as wanting a node; and relief evicts each once there
// is room for it.

// relieve looks after the nodes that have run out of addresses.
func relieve(s *model.Snapshot) model.AddressPlan {
	pods := stranded(s)
	if len(pods) > 0 {
		// Pending pods compete for the same room.
		pods = slices.Concat(s.Pending, pods)
	}
	world := scheduling.NewScheduler(s, pods)
	ledger := world.Addresses()
	book := ledger.NewAllocator(address.KeepReserve)

	subnets := book.SubnetUses()
	plan := ledger.PlanTaints()
	plan.Subnets = subnets
	plan.Notices = slices.Concat(plan.Notices, book.Warnings(), ledger.UnknownCNIs())
	if len(pods) > 0 {
		plan.Evictions = moves(s, world, pods, plan.Taints)
	}
	plan.RequeueAt = ledger.RequeueAt()
	return plan
}

// stranded returns the pods that are to leave closed nodes.
func stranded(s *model.Snapshot) []*model.Pod {
	if !slices.ContainsFunc(s.Nodes, func(n *model.Node) bool { return n.AddressTaint == model.HardAddressTaint }) {
		return nil
	}
	ledger := scheduling.NewScheduler(s, nil).Addresses()
	var pods []*model.Pod
	for _, n := range s.Nodes {
		pods = append(pods, ledger.Stranded(n)...)
	}
	return pods
}

// moves returns the stranded pods for which a running node has room.
func moves(s *model.Snapshot, world *scheduling.Scheduler, pods []*model.Pod, closing []model.AddressTaintChange) []model.StrandedPod {
	from := map[*model.Pod]*model.Node{}
	for _, n := range s.Nodes {
		for _, p := range world.Addresses().Stranded(n) {
			from[p] = n
		}
	}
	placement := world.Place(scheduling.Request{
		Pods:        pods,
		AllowLaunch: func(*model.Pool, model.Choice) bool { return false },
		SkipNode: func(n *model.Node) bool {
			return slices.ContainsFunc(closing, func(c model.AddressTaintChange) bool { return c.Node == n && c.To != model.NoAddressTaint })
		},
	})
	var moves []model.StrandedPod
	for _, seat := range placement.Assignments() {
		for taken, p := range seat.Pods {
			if from[p] != nil && taken < world.Addresses().RoomForStranded(seat.Node, from[p]) {
				moves = append(moves, model.StrandedPod{Pod: p, From: from[p]})
			}
		}
	}
	return moves
}

// showAddresses adds what the plan leaves of the subnets.
func showAddresses(s *model.Snapshot, world *scheduling.Scheduler, placement scheduling.Placement, plan *model.ProvisionPlan) {
	book := placement.Addresses()
	plan.Subnets = book.SubnetUses()
	plan.Notices = append(plan.Notices, book.Warnings()...)
	requeueBy(&plan.RequeueAt, s.Now, world.Addresses().RequeueAt())
}

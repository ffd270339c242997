package allocation

import (
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/device"
)

// claimedShares returns, for each of a node's pods, the share of the node's accelerators that its
// resource claims take, and their number, or nil if no pod has any. Pods that share a claim divide
// its devices evenly, but these are counted for the first alone.
func (p *Prices) claimedShares(n *model.Node) (shares []float64, counts []model.Resources) {
	type claimName struct{ namespace, name string }
	users := map[claimName]int{}
	for _, pod := range n.Pods {
		if len(pod.Spec.ResourceClaims) > 0 && shares == nil {
			shares = make([]float64, len(n.Pods))
		}
		for _, name := range pod.Spec.SharedResourceClaims() {
			users[claimName{pod.Namespace, name}]++
		}
	}
	if shares == nil {
		return nil, nil
	}
	counts, counted := make([]model.Resources, len(n.Pods)), map[claimName]bool{}
	devices, allocator := n.Devices, device.NewAllocator()
	if len(devices) == 0 {
		devices = p.accelerated[n.InstanceType()].devices
	}
	empty := allocator.State(devices)
	accelerators := func(s *device.State) float64 { return float64(s.Free(model.DriverNVIDIA) + s.Free(model.DriverNeuron)) }
	for i, pod := range n.Pods {
		counts[i] = model.Resources{}
		for _, claim := range pod.Spec.ResourceClaims {
			after, fits := empty.Allocate(allocator.Claims(claim.Request))
			if !fits {
				continue
			}
			share := fraction(accelerators(empty)-accelerators(after), accelerators(empty))
			name := claimName{pod.Namespace, claim.Name}
			if !claim.Shared || !counted[name] {
				for _, driver := range empty.DriversUsedBy(after) {
					if resource, known := model.PluginResources[driver]; known {
						counts[i][resource] += empty.Free(driver) - after.Free(driver)
					}
				}
			}
			if claim.Shared {
				share, counted[name] = share/float64(users[name]), true
			}
			shares[i] += share
		}
	}
	return shares, counts
}

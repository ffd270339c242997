package scheduling

import "github.com/dovetail-autoscaler/dovetail/internal/core/model"

// LowestPrice is a [CostEstimator.LowerBound] that knows that nodes are bought whole: each pod needs
// one that holds it, and replicas that keep apart need one each.
func (e *CostEstimator) LowestPrice(pods []*model.Pod) float64 {
	least, apart := e.LowerBound(pods), map[*specEstimate]float64{}
	for _, p := range pods {
		s := e.of(p.Spec)
		price := e.cheapestFor(s)
		if s.OnePerNode() {
			apart[s] += price
			price = apart[s]
		}
		least = max(least, price)
	}
	return least
}

// cheapestFor returns the price of the cheapest new node that holds one pod, or zero if none does.
func (e *CostEstimator) cheapestFor(s *specEstimate) float64 {
	if s.lazyCheapest == nil {
		table, least, found := e.scheduler.offerTable(), 0.0, false
		for i := range table.and(s.feasible.offers(), table.available).EachSet() {
			// The offers are sorted by cost, which also counts risk and estimated overhead.
			if found && table.cost(int(i))-table.mostUnbilled >= least {
				break
			}
			if price := table.offers[i].billed(); (!found || price < least) && table.priced[i].Room.Holds(s.requests) {
				least, found = price, true
			}
		}
		s.lazyCheapest = &least
	}
	return *s.lazyCheapest
}

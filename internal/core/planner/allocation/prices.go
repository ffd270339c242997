// Package allocation splits a node's cost among its pods, its daemons and its idle room.
//
// The cost is first split among the node's CPU, memory and accelerators, by the [Prices] that the
// planner's offers imply. A pod then pays for the share of each that it requests, and what nobody
// requests is idle. No other resource has a price, because EC2 sells none apart: a local disk makes
// its node's CPU and memory dearer.
//
// The packer's dual prices would not do for this. They depend on the pods that are pending, and are
// zero for any resource that is not short, so memory would be free one minute and not the next.
// These prices depend only on the on-demand price list.
//
// What a node costs under commitments comes from bill.Itemize.
package allocation

import (
	"cmp"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

// CoresPerGiB lists the weights of memory against CPU that the planner tries.
var CoresPerGiB = []float64{0, 0.03, 0.06, 0.08, 0.1, 0.12, 0.14, 0.17, 0.22, 0.3, 0.5}

// These are about what EC2's whole price list implies. They serve where the offers do not tell.
const (
	usualCoresPerGiB      = 0.12
	usualCorePrice        = 0.035
	usualAcceleratorShare = 0.6
)

const (
	// leastAcceleratorShare keeps an accelerator from being free on a type whose CPUs are cheap.
	leastAcceleratorShare = 0.1
	// fewestShapes is how many ratios of memory to CPU the offers need, to tell their prices apart.
	fewestShapes = 3
	gibibyte     = 1 << 30
)

// Prices are what resources cost on demand, in dollars an hour. Only their ratios bear on a split.
type Prices struct {
	// CPU is the price of a vCPU, and Memory that of a GiB.
	CPU, Memory float64
	// accelerated holds the instance types that have accelerators, by name.
	accelerated map[string]offer
}

// An offer is an instance type at its lowest on-demand list price.
type offer struct {
	price, cores, gibibytes float64
	accelerators            int64
	devices                 model.Devices
}

// NewPrices works out the prices from every type of the pools' classes, whether a pool allows it or
// not, so that narrowing a pool moves no cost between teams. It takes a few milliseconds.
func NewPrices(pools []*model.Pool) *Prices {
	p := &Prices{accelerated: map[string]offer{}}
	var plain []offer
	for name, o := range offersOf(pools) {
		if o.accelerators > 0 {
			p.accelerated[name] = o
		} else {
			plain = append(plain, o)
		}
	}
	weight := memoryWeight(plain)
	p.CPU = usualCorePrice
	if len(plain) > 0 {
		p.CPU = median(unitPrices(plain, weight))
	}
	p.Memory = weight * p.CPU
	return p
}

// Accelerator returns the price of one GPU, or other accelerator, of an instance type: what the type
// costs beyond its CPU and memory. It is zero if the type has none, or is not on offer.
func (p *Prices) Accelerator(instanceType string) float64 {
	o, ok := p.accelerated[instanceType]
	if !ok {
		return 0
	}
	return p.acceleratorShare(o) * o.price / float64(o.accelerators)
}

func (p *Prices) acceleratorShare(o offer) float64 {
	return max(leastAcceleratorShare, 1-(p.CPU*o.cores+p.Memory*o.gibibytes)/o.price)
}

func offersOf(pools []*model.Pool) map[string]offer {
	offers, seen := map[string]offer{}, map[*model.Class]bool{nil: true}
	for _, pool := range pools {
		if seen[pool.Class] {
			continue
		}
		seen[pool.Class] = true
		for _, t := range pool.Class.Types {
			o := offer{price: listPrice(t), cores: cores(t.Capacity), gibibytes: gibibytes(t.Capacity), accelerators: Accelerators(t.Capacity), devices: t.Devices}
			// Classes may differ about a type, and the order of the pools must not decide.
			if known, ok := offers[t.Name]; o.price > 0 && o.cores > 0 && (!ok || compareOffers(o, known) < 0) {
				offers[t.Name] = o
			}
		}
	}
	return offers
}

func compareOffers(a, b offer) int {
	return cmp.Or(cmp.Compare(a.price, b.price), cmp.Compare(a.gibibytes, b.gibibytes), cmp.Compare(a.cores, b.cores), cmp.Compare(a.accelerators, b.accelerators))
}

func listPrice(t *model.InstanceType) (lowest float64) {
	for _, o := range t.Offerings {
		if price := cmp.Or(o.ListPrice, o.Price); o.CapacityType == model.OnDemand && (lowest == 0 || price < lowest) {
			lowest = price
		}
	}
	return lowest
}

// memoryWeight returns the one of [CoresPerGiB] under which a unit's price varies least among the
// offers. Medians keep odd types, such as those with large disks, from deciding it.
func memoryWeight(offers []offer) float64 {
	shapes := map[float64]bool{}
	for _, o := range offers {
		shapes[math.Round(math.Log2(o.gibibytes/o.cores))] = true
	}
	best, least := usualCoresPerGiB, math.Inf(1)
	if len(shapes) < fewestShapes {
		return best
	}
	for _, weight := range CoresPerGiB {
		prices := unitPrices(offers, weight)
		middle := median(prices)
		for i, price := range prices {
			prices[i] = math.Abs(math.Log(price / middle))
		}
		if spread := median(prices); weight > 0 && spread < least {
			best, least = weight, spread
		}
	}
	return best
}

func unitPrices(offers []offer, weight float64) []float64 {
	prices := make([]float64, len(offers))
	for i, o := range offers {
		prices[i] = o.price / (o.cores + weight*o.gibibytes)
	}
	return prices
}

// median sorts the values.
func median(values []float64) float64 {
	slices.Sort(values)
	return values[len(values)/2]
}

func cores(r model.Resources) float64     { return float64(r[corev1.ResourceCPU]) / 1000 }
func gibibytes(r model.Resources) float64 { return float64(r[corev1.ResourceMemory]) / gibibyte }

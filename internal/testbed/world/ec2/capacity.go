package ec2

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"unicode"
)

// A Shortage makes launches fail for want of capacity. An empty field matches anything.
type Shortage struct {
	Type, Zone, CapacityType string
	// Covers, if set, narrows the shortage to the types and zones that it accepts.
	Covers func(instanceType, zone string) bool
	// After is how many more matching launches succeed first.
	After int
	// Code defaults to [CodeNoCapacity].
	Code string
}

func (s Shortage) matches(in *instance) bool {
	return cmp.Or(s.Type, in.Type.Name) == in.Type.Name && cmp.Or(s.Zone, in.Zone) == in.Zone &&
		cmp.Or(s.CapacityType, in.CapacityType) == in.CapacityType && (s.Covers == nil || s.Covers(in.Type.Name, in.Zone))
}

type (
	spotKey  struct{ instanceType, zone string }
	quotaKey struct{ capacityType, group string }
)

type market struct {
	factors   map[spotKey]float64
	shortages []*Shortage
	quotas    map[quotaKey]int
	// spotPrices is what [Account.SpotPrices] last returned, or nil if a factor has changed since.
	spotPrices map[string]map[string]float64
}

func newMarket() market {
	return market{factors: map[spotKey]float64{}, quotas: map[quotaKey]int{}}
}

// Price returns an offering's price in dollars an hour, or 0 if it has none. A
// type's spot price is 30-50% of its on-demand price, by the seed, times the
// factors that are set, and never above on-demand.
func (a *Account) Price(instanceType, zone, capacityType string) float64 {
	defer a.enter()()
	return a.price(instanceType, zone, capacityType)
}

// SpotPrices returns every spot price, by type and then zone. It is shared, and
// stays the same map until a price changes.
func (a *Account) SpotPrices() map[string]map[string]float64 {
	defer a.enter()()
	if a.market.spotPrices != nil {
		return a.market.spotPrices
	}
	prices := map[string]map[string]float64{}
	for i := range a.opts.Catalog.Types {
		if t := &a.opts.Catalog.Types[i]; t.Spot && a.opts.Catalog.OnDemand[t.Name] > 0 {
			prices[t.Name] = make(map[string]float64, len(t.Zones))
			for _, zone := range t.Zones {
				prices[t.Name][zone] = a.price(t.Name, zone, Spot)
			}
		}
	}
	a.market.spotPrices = prices
	return prices
}

func (a *Account) price(instanceType, zone, capacityType string) float64 {
	onDemand := a.opts.Catalog.OnDemand[instanceType]
	if capacityType != Spot {
		return onDemand
	}
	share := 0.3 + 0.2*a.draw("spot/"+instanceType)
	for _, key := range []spotKey{{"", ""}, {"", zone}, {instanceType, ""}, {instanceType, zone}} {
		share *= cmp.Or(a.market.factors[key], 1)
	}
	return math.Round(onDemand*min(share, 1)*1e6) / 1e6
}

// SetSpotFactor scales the spot prices of a type in a zone; "" means all. It
// replaces the factor last set for the same two arguments and multiplies with
// the others. Running instances pay the new price from now on.
func (a *Account) SetSpotFactor(instanceType, zone string, factor float64) {
	defer a.enter()()
	a.market.factors[spotKey{instanceType, zone}] = factor
	a.market.spotPrices = nil
	for _, in := range a.live {
		if in.CapacityType == Spot && in.Alive() {
			a.bill(in)
			in.Price = a.price(in.Type.Name, in.Zone, Spot)
		}
	}
}

// AddShortage starts a shortage, and returns what ends it. Launches into a
// reservation are spared.
func (a *Account) AddShortage(s Shortage) (end func()) {
	defer a.enter()()
	a.market.shortages = append(a.market.shortages, &s)
	return func() {
		defer a.enter()()
		a.market.shortages = slices.DeleteFunc(a.market.shortages, func(o *Shortage) bool { return o == &s })
	}
}

// SetQuota limits the vCPUs of a capacity type in a [QuotaGroup]. A negative
// limit lifts it, and there is none at first.
func (a *Account) SetQuota(capacityType, group string, vcpus int) {
	defer a.enter()()
	a.market.quotas[quotaKey{capacityType, group}] = vcpus
}

// QuotaGroup names the vCPU quota that a type counts against: "standard", "g"
// (with vt), or its family's letters, such as "p" or "inf".
func QuotaGroup(instanceType string) string {
	letters := instanceType
	if i := strings.IndexFunc(instanceType, func(r rune) bool { return !unicode.IsLetter(r) }); i >= 0 {
		letters = instanceType[:i]
	}
	switch letters {
	case "g", "gr", "vt":
		return "g"
	case "p", "inf", "trn", "dl", "f", "x", "u", "hpc", "mac":
		return letters
	}
	return "standard"
}

func (a *Account) checkCapacity(in *instance) error {
	if in.Reservation != "" {
		return a.checkReservation(in)
	}
	if err := a.checkQuota(in); err != nil {
		return err
	}
	for _, s := range a.market.shortages {
		if s.After <= 0 && s.matches(in) {
			return Errorf(cmp.Or(s.Code, CodeNoCapacity), "There is not enough %s capacity for %s in %s.", in.CapacityType, in.Type.Name, in.Zone)
		}
	}
	return nil
}

func (a *Account) checkQuota(in *instance) error {
	group := QuotaGroup(in.Type.Name)
	limit, ok := a.market.quotas[quotaKey{in.CapacityType, group}]
	if !ok || limit < 0 {
		return nil
	}
	used := in.Type.VCPUs
	for _, other := range a.live {
		if other.Alive() && other.CapacityType == in.CapacityType && QuotaGroup(other.Type.Name) == group {
			used += other.Type.VCPUs
		}
	}
	switch {
	case used <= limit:
		return nil
	case in.CapacityType == Spot:
		return Errorf("MaxSpotInstanceCountExceeded", "Max spot instance count exceeded")
	}
	return Errorf("VcpuLimitExceeded", "You have requested more vCPU capacity than your current vCPU limit of %d allows for the instance bucket of %s.", limit, in.Type.Name)
}

func (a *Account) useCapacity(in *instance) {
	if r := a.reservation(in.Reservation); r != nil {
		r.Used++
		return
	}
	for _, s := range a.market.shortages {
		if s.matches(in) {
			s.After--
		}
	}
}

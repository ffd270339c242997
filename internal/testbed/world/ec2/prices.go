package ec2

import (
	"cmp"
	"math"
)

type spotKey struct{ instanceType, zone string }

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
	if a.spotPrices != nil {
		return a.spotPrices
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
	a.spotPrices = prices
	return prices
}

func (a *Account) price(instanceType, zone, capacityType string) float64 {
	onDemand := a.opts.Catalog.OnDemand[instanceType]
	if capacityType != Spot {
		return onDemand
	}
	share := 0.3 + 0.2*a.draw("spot/"+instanceType)
	for _, key := range []spotKey{{"", ""}, {"", zone}, {instanceType, ""}, {instanceType, zone}} {
		share *= cmp.Or(a.spotFactors[key], 1)
	}
	return math.Round(onDemand*min(share, 1)*1e6) / 1e6
}

// SetSpotFactor scales the spot prices of a type in a zone; "" means all. It
// replaces the factor last set for the same two arguments and multiplies with
// the others. Running instances pay the new price from now on.
func (a *Account) SetSpotFactor(instanceType, zone string, factor float64) {
	defer a.enter()()
	a.spotFactors[spotKey{instanceType, zone}] = factor
	a.spotPrices = nil
	for _, in := range a.live {
		if in.CapacityType == Spot && in.Alive() {
			a.bill(in)
			in.Price = a.price(in.Type.Name, in.Zone, Spot)
			in.prices = append(in.prices, priceChange{a.now, in.Price})
		}
	}
}

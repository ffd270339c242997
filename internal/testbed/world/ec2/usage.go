package ec2

import (
	"cmp"
	"slices"
	"time"
)

// A usage is the time that like instances ran within one clock hour.
type usage struct {
	usageKey
	// hours counts the instance-hours that no commitment has covered yet.
	hours float64
	// price is what an uncovered hour costs, and listPrice what it would cost on demand.
	price, listPrice float64
	// size is the normalization factor.
	size float64
}

type usageKey struct {
	// from is the start of the hour, or a time in it at which a term starts or ends.
	// So each usage is wholly inside or outside each term.
	from                             time.Time
	instanceType, zone, capacityType string
}

// A priceChange records what an instance pays from a time on.
type priceChange struct {
	at    time.Time
	price float64
}

// A billingHour is a clock hour, or the part of it that a bill includes.
type billingHour struct {
	// cuts holds its start, the times in it at which a term starts or ends, and its end.
	cuts  []time.Time
	usage []*usage
	index map[usageKey]*usage
}

func (h *billingHour) hoursOf(t Term) float64 {
	return HoursInBoth(h.cuts[0], h.cuts[len(h.cuts)-1], t.Start, t.End)
}

// billingHours divides a period into clock hours, each with its usage in a fixed order.
func (a *Account) billingHours(from, to time.Time, terms []Term) []*billingHour {
	var hours []*billingHour
	first := from.Truncate(time.Hour)
	for start := from; start.Before(to); {
		end := earlier(start.Truncate(time.Hour).Add(time.Hour), to)
		hours, start = append(hours, newBillingHour(start, end, terms)), end
	}
	for _, in := range a.launched {
		for i, change := range in.prices {
			until := earlier(cmp.Or(in.EndTime, to), to)
			if i+1 < len(in.prices) {
				until = earlier(until, in.prices[i+1].at)
			}
			for n := max(0, int(change.at.Sub(first)/time.Hour)); n < len(hours) && hours[n].cuts[0].Before(until); n++ {
				a.addUsage(hours[n], in, change, until)
			}
		}
	}
	for _, h := range hours {
		slices.SortFunc(h.usage, func(x, y *usage) int {
			return cmp.Or(cmp.Compare(x.size, y.size), x.from.Compare(y.from), cmp.Compare(x.instanceType, y.instanceType),
				cmp.Compare(x.zone, y.zone), cmp.Compare(x.capacityType, y.capacityType))
		})
	}
	return hours
}

func newBillingHour(start, end time.Time, terms []Term) *billingHour {
	cuts := []time.Time{start, end}
	for _, t := range terms {
		for _, at := range []time.Time{t.Start, t.End} {
			if at.After(start) && at.Before(end) {
				cuts = append(cuts, at)
			}
		}
	}
	slices.SortFunc(cuts, time.Time.Compare)
	return &billingHour{cuts: cuts, index: map[usageKey]*usage{}}
}

// addUsage adds the part of an hour in which an instance ran at one price.
func (a *Account) addUsage(h *billingHour, in *instance, since priceChange, until time.Time) {
	for i, from := range h.cuts[:len(h.cuts)-1] {
		hours := HoursInBoth(from, h.cuts[i+1], since.at, until)
		if hours == 0 {
			continue
		}
		key := usageKey{from, in.Type.Name, in.Zone, in.CapacityType}
		u := h.index[key]
		if u == nil {
			u = &usage{usageKey: key, listPrice: a.opts.Catalog.OnDemand[key.instanceType], size: a.normalizationFactor(key.instanceType)}
			h.index[key], h.usage = u, append(h.usage, u)
		}
		u.price = (u.price*u.hours + since.price*hours) / (u.hours + hours)
		u.hours += hours
	}
}

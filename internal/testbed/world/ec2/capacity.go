package ec2

import (
	"cmp"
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

type quotaKey struct{ capacityType, group string }

// AddShortage starts a shortage, and returns what ends it. Launches into a
// reservation are spared.
func (a *Account) AddShortage(s Shortage) (end func()) {
	defer a.enter()()
	a.shortages = append(a.shortages, &s)
	return func() {
		defer a.enter()()
		a.shortages = slices.DeleteFunc(a.shortages, func(o *Shortage) bool { return o == &s })
	}
}

// SetQuota limits the vCPUs of a capacity type in a [QuotaGroup]. A negative
// limit lifts it, and there is none at first.
func (a *Account) SetQuota(capacityType, group string, vcpus int) {
	defer a.enter()()
	a.quotas[quotaKey{capacityType, group}] = vcpus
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
	for _, s := range a.shortages {
		if s.After <= 0 && s.matches(in) {
			return Errorf(cmp.Or(s.Code, CodeNoCapacity), "There is not enough %s capacity for %s in %s.", in.CapacityType, in.Type.Name, in.Zone)
		}
	}
	return nil
}

func (a *Account) checkQuota(in *instance) error {
	group := QuotaGroup(in.Type.Name)
	limit, ok := a.quotas[quotaKey{in.CapacityType, group}]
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
	for _, s := range a.shortages {
		if s.matches(in) {
			s.After--
		}
	}
}

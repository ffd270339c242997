package ipamd

import "slices"

// shrink returns surplus addresses, and then one interface if it can be spared.
func (p *Pool) shrink() bool {
	if p.config.Mode == CiliumENI {
		return false
	}
	released := p.releaseSurplus()
	return p.freeInterface() || released
}

// surplus is how many addresses or prefixes the pool could do without.
func (p *Pool) surplus() int {
	spare := min(p.available()-p.config.WarmIPTarget, p.total-p.config.MinimumIPTarget)
	switch {
	case p.config.hasIPTargets() && p.config.PrefixDelegation:
		return spare / prefixSize
	case p.config.hasIPTargets():
		return spare
	case p.config.PrefixDelegation:
		return p.unusedCIDRs() - p.config.WarmPrefixTarget
	}
	return 0
}

func (p *Pool) releaseSurplus() bool {
	surplus, before := p.surplus(), p.total
	if surplus <= 0 || p.now.Before(p.nextRelease) {
		return false
	}
	p.nextRelease = p.now.Add(p.timing.Release)
	for _, e := range slices.Backward(p.enis) {
		e.cidrs = slices.DeleteFunc(e.cidrs, func(c *cidr) bool {
			if surplus == 0 || !c.idle(p.now) || p.account.Unassign(e.id, c.prefix) != nil {
				return false
			}
			surplus--
			p.total -= len(c.slots)
			return true
		})
	}
	return p.total < before
}

func (p *Pool) freeInterface() bool {
	byInterfaces := !p.config.hasIPTargets() && !p.config.PrefixDelegation
	if p.pausedByCordon() || byInterfaces && p.available() < (p.config.WarmENITarget+1)*p.slotsPerInterface() {
		return false
	}
	for i, e := range slices.Backward(p.enis) {
		if size, ok := p.canSpare(e); ok && p.account.DeleteInterface(e.id) == nil {
			p.enis = slices.Delete(p.enis, i, i+1)
			p.total -= size
			return true
		}
	}
	return false
}

// canSpare reports whether an interface may go, and how many addresses go with it.
func (p *Pool) canSpare(e *eni) (int, bool) {
	if e.primary || p.now.Sub(e.created) < p.timing.InterfaceLife {
		return 0, false
	}
	size := 0
	for _, c := range e.cidrs {
		if !c.idle(p.now) {
			return 0, false
		}
		size += len(c.slots)
	}
	warm := p.config.WarmIPTarget
	if p.config.PrefixDelegation && !p.config.hasIPTargets() {
		warm = p.config.WarmPrefixTarget * prefixSize
	}
	return size, p.available()-size >= warm && p.total-size >= p.config.MinimumIPTarget
}

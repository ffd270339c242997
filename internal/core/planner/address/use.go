package address

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

// lowShare is the share of a subnet below which what it has to spare earns a warning.
const lowShare = 0.15

// SubnetUses returns the accounts of the subnets that pools and nodes draw on, by ID.
func (b *Allocator) SubnetUses() []model.SubnetUse {
	var uses []model.SubnetUse
	for at := range b.accounts {
		if b.accounts[at].inUse || b.accounts[at].left != b.ledger.accounts[at].left {
			uses = append(uses, b.use(at))
		}
	}
	return uses
}

func (b *Allocator) use(at int) model.SubnetUse {
	before, a := &b.ledger.accounts[at], &b.accounts[at]
	use := model.SubnetUse{
		ID: a.ID, Zone: a.Zone, Size: a.Size, Free: a.Free,
		Promised: a.Free - before.left.addresses, Planned: before.left.addresses - a.left.addresses,
		Held: a.held.Addresses(), Idle: a.idle, Reclaimable: a.reclaimable,
	}
	if a.prefixed {
		use.FreeBlocks, use.BlocksEstimated = new(a.blocks-a.doubt), a.FreeBlocks == nil
	}
	return use
}

// Warnings tells each class of its subnets that are running low.
func (b *Allocator) Warnings() []model.Notice {
	type warned struct {
		class string
		at    int
	}
	seen := map[warned]bool{}
	var notices []model.Notice
	for _, p := range b.ledger.snapshot.Pools {
		for _, r := range b.ledger.routesOf(p) {
			for _, at := range r.accounts() {
				if at == nowhere || seen[warned{p.Class.Name, at}] {
					continue
				}
				seen[warned{p.Class.Name, at}] = true
				if cause, low := b.accounts[at].low(); low {
					notices = append(notices, model.Notice{Kind: "EC2NodeClass", Name: p.Class.Name, Warning: true, Cause: cause})
				}
			}
		}
	}
	slices.SortFunc(notices, func(a, b model.Notice) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Cause.Subject, b.Cause.Subject))
	})
	return notices
}

func (a *account) low() (model.Cause, bool) {
	spare := max(0, a.left.addresses)
	cause := model.Cause{Reason: model.SubnetLow, Key: a.Zone, Subject: a.ID, Need: int64(a.reclaimable), Have: int64(spare), Limit: int64(a.Size)}
	if a.prefixed {
		blocks := max(0, a.left.blocks-a.doubt)
		spare = min(spare, blocks*model.PrefixSize)
		cause.Detail = fmt.Sprintf(", with %d whole /28 blocks%s", blocks, a.estimated())
	}
	return cause, float64(spare) < lowShare*float64(a.Size)
}

// UnknownCNIs tells each pool whose nodes run no known plugin.
func (l *Availability) UnknownCNIs() []model.Notice {
	var notices []model.Notice
	for _, p := range l.snapshot.Pools {
		if slices.ContainsFunc(l.routesOf(p), func(r NodeSubnets) bool { return r.cni.Kind == model.CNIUnknown }) {
			notices = append(notices, model.Notice{Kind: "NodePool", Name: p.Name, Cause: model.Cause{Reason: model.UnknownCNI, Pool: p.Name}})
		}
	}
	slices.SortFunc(notices, func(a, b model.Notice) int { return cmp.Compare(a.Name, b.Name) })
	return notices
}

// routesOf returns the route of a typical node of the pool in each of its subnets.
func (l *Availability) routesOf(p *model.Pool) []NodeSubnets {
	if p.Class == nil || len(p.Class.Types) == 0 {
		return nil
	}
	var routes []NodeSubnets
	for _, subnet := range p.Class.Subnets {
		at, known := l.index[subnet]
		if !known {
			continue
		}
		label := func(key string) (string, bool) {
			if key == corev1.LabelTopologyZone {
				return l.accounts[at].Zone, true
			}
			value := cmp.Or(p.Labels[key], onlyValue(p.Requirements, key), p.Class.Types[0].Labels[key])
			return value, value != ""
		}
		routes = append(routes, l.SubnetsFor(l.cniOf(label), subnet, p, label))
	}
	return routes
}

func onlyValue(requirements []model.Requirement, key string) string {
	for _, r := range requirements {
		if r.Key == key && r.Operator == corev1.NodeSelectorOpIn && len(r.Values) == 1 {
			return r.Values[0]
		}
	}
	return ""
}

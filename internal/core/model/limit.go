package model

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

const (
	// KindCapacityQuota is the kind of Cluster Autoscaler's caps.
	KindCapacityQuota = "CapacityQuota"
	// CostCap names the cap that [Options.MaxCostPerHour] sets.
	CostCap = "--max-cost-per-hour"
	// ResourceCost is what that cap limits, in millionths of a dollar an hour.
	ResourceCost corev1.ResourceName = "dovetail.sh/cost-per-hour"

	microsPerDollar = 1e6
)

// A CapacityQuota caps the summed capacity of the nodes that it selects, whoever launched them.
type CapacityQuota struct {
	Name     string
	Selector []Requirement
	// Limits may have [ResourceNodes].
	Limits Resources
}

// A Limit bounds the sum of one resource over some nodes. It is one of a pool's limits, or else
// part of a cap, which spans pools.
type Limit struct {
	// Pool is set for a pool's limit, and Cap for a cap: "CapacityQuota NAME" or [CostCap].
	Pool, Cap string
	Selector  []Requirement
	Resource  corev1.ResourceName
	Amount    int64
}

func (l Limit) forEach(amounts Resources) []Limit {
	var limits []Limit
	for _, name := range slices.Sorted(maps.Keys(amounts)) {
		l.Resource, l.Amount = name, amounts[name]
		limits = append(limits, l)
	}
	return limits
}

// OwnLimits returns the pool's limits, one for each resource.
func (p *Pool) OwnLimits() []Limit { return Limit{Pool: p.Name}.forEach(p.Limits) }

// CapLimits returns the quota's limits, one for each resource.
func (q *CapacityQuota) CapLimits() []Limit {
	return Limit{Cap: KindCapacityQuota + " " + q.Name, Selector: q.Selector}.forEach(q.Limits)
}

// Caps returns the limits that span pools, in a fixed order.
func (s *Snapshot) Caps() []Limit {
	var limits []Limit
	for _, q := range s.CapacityQuotas {
		limits = append(limits, q.CapLimits()...)
	}
	slices.SortStableFunc(limits, func(a, b Limit) int { return strings.Compare(a.Cap, b.Cap) })
	if most := s.Options.MaxCostPerHour; most > 0 {
		limits = append(limits, Limit{Cap: CostCap, Resource: ResourceCost, Amount: micros(most)})
	}
	return limits
}

func micros(dollars float64) int64 {
	return int64(math.Round(min(dollars*microsPerDollar, float64(Unlimited))))
}

// Charge returns how much of the limit a node that it selects takes, if EC2 picks that choice.
func (l *Limit) Charge(pool *Pool, t *InstanceType, o *Offering) int64 {
	if l.Resource == ResourceCost {
		return costOf(pool, o.Price)
	}
	return t.Capacity.AgainstLimit(l.Resource)
}

func costOf(pool *Pool, price float64) int64 {
	if pool != nil {
		price += pool.StatedOverhead()
	}
	return micros(price)
}

// Share returns how much of a limit a node takes. Until EC2 has answered, that is the most that
// any of its choices would.
func (s *Snapshot) Share(l *Limit, n *Node) (share int64) {
	switch {
	case l.Pool != "" && n.Pool == l.Pool:
		return n.Capacity.AgainstLimit(l.Resource)
	case l.Pool != "", n.Labels["type"] == "virtual-kubelet": // as in Cluster Autoscaler: its capacity is made up
		return 0
	}
	pool := s.Pool(n.Pool)
	for i := range n.Choices {
		if c := &n.Choices[i]; l.selects(n, c) {
			share = max(share, l.Charge(pool, c.Type, &c.Offering))
		}
	}
	if len(n.Choices) > 0 || !l.selects(n, nil) {
		return share
	}
	if l.Resource == ResourceCost {
		return costOf(pool, n.Price)
	}
	share = n.Capacity.AgainstLimit(l.Resource)
	// A GPU counts although no device plugin reports it, or its node would make room for another.
	if pool != nil && strings.Contains(string(l.Resource), "/") {
		if t := pool.Class.Type(n.InstanceType()); t != nil {
			share = max(share, t.Capacity[l.Resource])
		}
	}
	return share
}

// selects reports whether the limit selects a node, as it is or else as it would be with that choice.
func (l *Limit) selects(n *Node, c *Choice) bool {
	return !slices.ContainsFunc(l.Selector, func(r Requirement) bool {
		if n.Claim != "" && (r.Key == LabelRegistered || r.Key == LabelInitialized) {
			return !r.Allows("true", true)
		}
		if c != nil && slices.ContainsFunc(n.Choices, func(other Choice) bool { _, has := other.label(r.Key); return has }) {
			return !r.Allows(c.label(r.Key))
		}
		value, has := n.Labels[r.Key]
		return !r.Allows(value, has || r.Key == corev1.LabelHostname)
	})
}

func (c *Choice) label(key string) (string, bool) {
	if value, ok := c.Offering.Labels[key]; ok {
		return value, true
	}
	value, ok := c.Type.Labels[key]
	return value, ok
}

// Used sums the nodes' shares of a limit.
func (s *Snapshot) Used(l *Limit, nodes []*Node) (used int64) {
	for _, n := range nodes {
		used += s.Share(l, n)
	}
	return used
}

// Taken sums the shares of a limit that the launches' nodes may take.
func (s *Snapshot) Taken(l *Limit, launches ...Launch) (taken int64) {
	for _, launch := range launches {
		if pool := s.Pool(launch.Pool); pool != nil && len(launch.Choices) > 0 {
			n := launch.Node(pool, launch.Choices[0])
			n.Claim, n.Choices = launch.Pool, launch.Choices
			taken += s.Share(l, n)
		}
	}
	return taken
}

// Reached returns the cause for a node of a type that would add need to what is used.
func (l *Limit) Reached(instanceType string, need, used int64) Cause {
	cause := Cause{Reason: LimitReached, Key: string(l.Resource), Subject: instanceType, Need: need, Have: used, Limit: l.Amount}
	if l.Cap != "" {
		cause.Reason, cause.Detail = CapReached, l.Cap
	}
	return cause
}

// What names the limit's resource for people.
func (l *Limit) What() string {
	if l.Resource == ResourceCost {
		return "cost"
	}
	return string(l.Resource)
}

// Value converts an amount of the limit's resource to its usual unit: cores, bytes or dollars an hour.
func (l *Limit) Value(amount int64) float64 {
	switch l.Resource {
	case ResourceCost:
		return float64(amount) / microsPerDollar
	case corev1.ResourceCPU:
		return float64(amount) / 1000
	default:
		return float64(amount)
	}
}

// Format writes an amount of the limit's resource.
func (l *Limit) Format(amount int64) string {
	if l.Resource == ResourceCost {
		const places = 1e4
		return "$" + strconv.FormatFloat(math.Round(l.Value(amount)*places)/places, 'f', -1, 64) + "/h"
	}
	return Cause{Key: string(l.Resource)}.amount(amount)
}

// Reasons that concern caps.
const (
	// CapReached: the cap Detail limits Key to Limit and Have is in use; the type Subject would add Need.
	CapReached Reason = "CapReached"
	// CapInvalid is a notice: the CapacityQuota Subject is not applied as written, as Detail explains.
	CapInvalid Reason = "CapInvalid"
)

func (c Cause) capMessage() string {
	if c.Reason == CapInvalid {
		return fmt.Sprintf("CapacityQuota %s is not applied as written: %s", c.Subject, c.Detail)
	}
	l := Limit{Resource: corev1.ResourceName(c.Key)}
	state := fmt.Sprintf("%s caps %s at %s, with %s in use, counting nodes that are launching or terminating", c.Detail, l.What(), l.Format(c.Limit), l.Format(c.Have))
	if l.Resource == ResourceNodes {
		return state + "; raise the cap"
	}
	return fmt.Sprintf("%s; the least that fits, %s, needs a cap of %s", state, c.Subject, l.Format(c.Have+c.Need))
}

// HeldBy returns the cause that names the cap without which some pool could launch for the pods, if any.
func (u *Unschedulable) HeldBy() (Cause, bool) {
	for _, c := range append([]Cause{u.Cause}, u.Others...) {
		if c.Reason == CapReached {
			return c, true
		}
	}
	return Cause{}, false
}

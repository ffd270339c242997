package snapshot

import (
	"cmp"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	awsv1 "github.com/dovetail-autoscaler/dovetail/api/aws/v1"
	"github.com/dovetail-autoscaler/dovetail/api/dovetail"
	karpv1 "github.com/dovetail-autoscaler/dovetail/api/karpenter/v1"
	"github.com/dovetail-autoscaler/dovetail/internal/cloud"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

// claimConstraints holds what a NodeClaim asks of an instance, whether Dovetail planned
// it, Karpenter left it behind or a user wrote it.
type claimConstraints struct {
	// requirements holds those that depend on the type or the offering.
	requirements []model.Requirement
	// types is the NodeClaim's list of types, in its order; nil means any.
	types    []string
	requests model.Resources
	wantsEFA bool
	// labels holds what the NodeClaim itself decides: custom keys and tenancy.
	labels map[string]string
	// subnet is empty for a NodeClaim that Dovetail did not plan.
	subnet string
}

func constraintsOf(claim *karpv1.NodeClaim) *claimConstraints {
	cc := &claimConstraints{requests: model.ResourcesOf(claim.Spec.Resources.Requests), labels: map[string]string{}, subnet: claim.Annotations[dovetail.AnnotationSubnet]}
	cc.wantsEFA = cloud.WantsEFA(claim)
	for _, r := range requirementsOf(claim.Spec.Requirements) {
		switch {
		case r.Key == awsv1.LabelInstanceTenancy:
			if !r.Allows(awsv1.TenancyDefault, true) {
				cc.labels[r.Key] = awsv1.TenancyDedicated
			}
		case r.Key == karpv1.LabelNodePool, r.Key == awsv1.LabelNodeClass, !karpv1.IsWellKnownLabel(r.Key):
			if _, labelled := claim.Labels[r.Key]; !labelled && r.Operator == corev1.NodeSelectorOpIn && len(r.Values) > 0 {
				cc.labels[r.Key] = r.Values[0]
			}
		default:
			cc.requirements = append(cc.requirements, r)
			if r.Key == corev1.LabelInstanceTypeStable && r.Operator == corev1.NodeSelectorOpIn {
				cc.types = r.Values
			}
		}
	}
	return cc
}

func (cc *claimConstraints) candidates(class *model.Class) []*model.InstanceType {
	if class == nil {
		return nil
	}
	if cc.types == nil {
		return class.Types
	}
	var types []*model.InstanceType
	for _, name := range cc.types {
		if t := class.Type(name); t != nil {
			types = append(types, t)
		}
	}
	return types
}

// asLaunched returns a type's forecast with EFA interfaces, if the NodeClaim requests any.
func (cc *claimConstraints) asLaunched(t *model.InstanceType) *model.InstanceType {
	if cc.wantsEFA {
		return t.WithEFA()
	}
	return t
}

func (cc *claimConstraints) fits(t *model.InstanceType) bool {
	for name, amount := range cc.requests {
		if amount > t.Allocatable.Offered(name) {
			return false
		}
	}
	return true
}

func (cc *claimConstraints) allows(c model.Choice) bool {
	return !slices.ContainsFunc(cc.requirements, func(r model.Requirement) bool {
		if value, ok := c.Offering.Labels[r.Key]; ok {
			return !r.Allows(value, true)
		}
		return !r.Matches(c.Type.Labels)
	})
}

// choices returns the usable offerings that meet the constraints, the cheapest first.
// They share one capacity type: reserved before spot before on-demand.
func (cc *claimConstraints) choices(class *model.Class, usable func(model.Choice) bool) []model.Choice {
	byCapacityType := map[string][]model.Choice{}
	for _, t := range cc.candidates(class) {
		if t = cc.asLaunched(t); !cc.fits(t) {
			continue
		}
		for _, o := range t.Offerings {
			if c := (model.Choice{Type: t, Offering: o}); cc.allows(c) && usable(c) {
				byCapacityType[o.CapacityType] = append(byCapacityType[o.CapacityType], c)
			}
		}
	}
	for _, capacityType := range []string{model.Reserved, model.Spot, model.OnDemand} {
		if choices := byCapacityType[capacityType]; len(choices) > 0 {
			return cc.shortlist(choices)
		}
	}
	return nil
}

func (cc *claimConstraints) shortlist(choices []model.Choice) []model.Choice {
	plain := func(c model.Choice) bool { return !c.Type.Special }
	if cc.subnet == "" && slices.ContainsFunc(choices, plain) {
		if left := slices.DeleteFunc(slices.Clone(choices), func(c model.Choice) bool { return !plain(c) }); !cc.missesMinValues(left) {
			choices = left
		}
	}
	slices.SortStableFunc(choices, func(a, b model.Choice) int { return cmp.Compare(a.Offering.Price, b.Offering.Price) })
	kept := set[*model.InstanceType]{}
	return slices.DeleteFunc(choices, func(c model.Choice) bool {
		if len(kept) < model.MaxChoices {
			kept.add(c.Type)
		}
		_, ok := kept[c.Type]
		return !ok
	})
}

// addForecast gives a node the labels of its first choice, and the size that is
// safe to count on whichever EC2 picks.
func (cc *claimConstraints) addForecast(n *model.Node, class *model.Class) {
	choices := cc.choices(class, func(model.Choice) bool { return true })
	if len(choices) == 0 {
		n.Capacity, n.Allocatable = cc.requests, cc.requests
		return
	}
	first := choices[0]
	n.Choices = choices
	n.Labels = merged(first.Type.Labels, first.Offering.Labels, cc.labels, n.Labels)
	n.Capacity, n.Allocatable = maps.Clone(first.Type.Capacity), maps.Clone(first.Type.Allocatable)
	for _, c := range choices[1:] {
		if c.Type != first.Type && !slices.Contains(n.Fallbacks, c.Type.Name) {
			n.Fallbacks = append(n.Fallbacks, c.Type.Name)
		}
		for name, amount := range c.Type.Capacity {
			n.Capacity[name] = max(n.Capacity[name], amount)
		}
		for name, amount := range n.Allocatable {
			n.Allocatable[name] = min(amount, c.Type.Allocatable.Offered(name))
		}
	}
}

// LaunchSpec reads a launch back from a NodeClaim, without the choices that are cooling
// down or used up at now. The caller adds the class and the attempt. A launch spec
// with no choices cannot be launched; known is false if that is only because the
// NodeClaim's class or the region has not been read.
func (s *Store) LaunchSpec(claim *karpv1.NodeClaim, now time.Time) (spec cloud.LaunchSpec, known bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.refresh()
	spec = cloud.LaunchSpec{Claim: claim, Subnets: map[string]string{}, MaxPods: maxPodsOf(claim)}
	class := s.forecastFor(claim.Labels[karpv1.LabelNodePool], claim.Spec.NodeClassRef.Name)
	if class == nil || len(class.Subnets) == 0 || !s.inventory.Ready() {
		return spec, false
	}
	cc := constraintsOf(claim)
	spec.Dedicated = cmp.Or(cc.labels[awsv1.LabelInstanceTenancy], claim.Labels[awsv1.LabelInstanceTenancy]) == awsv1.TenancyDedicated
	subnets := s.subnetsFor(cc, class)
	spec.Choices = cc.choices(class, func(c model.Choice) bool {
		subnet, ok := subnets[c.Offering.Zone]
		return ok && (c.Offering.Reservation == "" || c.Offering.Available > 0) &&
			!slices.ContainsFunc(s.memory.Cooldowns, func(cooldown model.Cooldown) bool {
				return cooldown.Until.After(now) && cooldown.Covers(class.Name, subnet.ID, c)
			})
	})
	if !s.options.RelaxMinValues && cc.missesMinValues(spec.Choices) {
		spec.Choices = nil
	}
	for _, c := range spec.Choices {
		spec.Subnets[c.Offering.Zone] = subnets[c.Offering.Zone].ID
	}
	return spec, true
}

// subnetsFor returns, by zone, the planned subnet or else the emptiest.
func (s *Store) subnetsFor(cc *claimConstraints, class *model.Class) map[string]*model.Subnet {
	subnets := map[string]*model.Subnet{}
	for _, subnet := range s.subnets {
		if !slices.Contains(class.Subnets, subnet.ID) || cc.subnet != "" && subnet.ID != cc.subnet {
			continue
		}
		if best := subnets[subnet.Zone]; best == nil || subnet.Free > best.Free {
			subnets[subnet.Zone] = subnet
		}
	}
	return subnets
}

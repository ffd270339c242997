package scheduling

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

// maxVariants bounds the combinations of a pool's custom label values that are
// considered at once.
const maxVariants = 256

// A lister lists the offers of one pool.
type lister struct {
	pool *pool
	// onType and onOffering hold the pool's requirements on the labels that
	// follow from a type and from an offering.
	onType, onOffering []model.Requirement
	// variants holds the combinations of values for its other keys.
	variants []map[string]string
	// subnets holds the class's subnets by zone.
	subnets map[string][]string
	sites   map[siteKey][]*site
}

type siteKey struct{ zone, capacityType, reservation, partition string }

func (w *Scheduler) newLister(p *pool) *lister {
	l := &lister{pool: p, subnets: map[string][]string{}, sites: map[siteKey][]*site{}}
	for _, s := range w.snapshot.Subnets {
		if slices.Contains(p.Class.Subnets, s.ID) {
			l.subnets[s.Zone] = append(l.subnets[s.Zone], s.ID)
		}
	}
	// A template label that AWS decides, such as the architecture, narrows the pool.
	requirements := slices.Clone(p.Requirements)
	for _, key := range slices.Sorted(maps.Keys(p.Labels)) {
		requirements = append(requirements, model.Requirement{Key: model.StableKey(key), Operator: corev1.NodeSelectorOpIn, Values: []string{p.Labels[key]}})
	}
	custom := map[string][]model.Requirement{}
	for _, r := range requirements {
		switch {
		case followsFromOffering(r.Key):
			l.onOffering = append(l.onOffering, r)
		case followsFromType(r.Key):
			l.onType = append(l.onType, r)
		default:
			custom[r.Key] = append(custom[r.Key], r)
		}
	}
	if _, mentioned := w.mentions(labelTenancy); mentioned && custom[labelTenancy] == nil {
		custom[labelTenancy] = []model.Requirement{} // a pool that is silent on it allows both
	}
	l.variants = w.variants(custom)
	if len(l.variants) == 0 {
		p.barren = "its labels and requirements contradict each other"
	}
	return l
}

func followsFromOffering(key string) bool {
	return key == corev1.LabelTopologyZone || key == model.LabelCapacityType || key == "topology.k8s.aws/zone-id" ||
		key == labelPartition || strings.HasPrefix(key, "karpenter.k8s.aws/capacity-reservation-")
}

func followsFromType(key string) bool {
	switch key {
	case corev1.LabelInstanceTypeStable, corev1.LabelArchStable, corev1.LabelOSStable, corev1.LabelWindowsBuild, corev1.LabelTopologyRegion:
		return true
	case labelClass, labelTenancy, labelPartition:
		return false
	default:
		return strings.HasPrefix(key, "karpenter.k8s.aws/")
	}
}

// list appends the pool's offers.
func (l *lister) list(offers []offer) []offer {
	before := len(offers)
	for _, kind := range l.pool.Class.Types {
		if _, broken := firstBroken(l.onType, kind.Labels); broken {
			continue
		}
		for i := range kind.Offerings {
			for _, s := range l.sitesOf(&kind.Offerings[i]) {
				offers = append(offers, offer{site: s, kind: kind, offering: &kind.Offerings[i]})
			}
		}
	}
	if len(offers) == before && l.pool.barren == "" {
		l.pool.barren = l.whyBarren()
	}
	return offers
}

// firstBroken returns the index of the first requirement that the labels fail.
func firstBroken(requirements []model.Requirement, labels map[string]string) (int, bool) {
	at := slices.IndexFunc(requirements, func(r model.Requirement) bool { return !r.Matches(labels) })
	return at, at >= 0
}

func (l *lister) sitesOf(o *model.Offering) []*site {
	key := siteKey{o.Zone, o.CapacityType, o.Reservation, o.Labels[labelPartition]}
	sites, known := l.sites[key]
	if known {
		return sites
	}
	if _, broken := firstBroken(l.onOffering, o.Labels); !broken {
		for _, subnet := range slices.Sorted(slices.Values(l.subnets[o.Zone])) {
			for _, variant := range l.variants {
				s := &site{pool: l.pool, zone: o.Zone, capacityType: o.CapacityType, subnet: subnet, reservation: o.Reservation, custom: variant}
				s.labels = maps.Clone(variant)
				maps.Copy(s.labels, o.Labels)
				sites = append(sites, s)
			}
		}
	}
	l.sites[key] = sites
	return sites
}

func (l *lister) sortedSites() []*site {
	keys := slices.SortedFunc(maps.Keys(l.sites), func(a, b siteKey) int {
		return cmp.Or(cmp.Compare(a.zone, b.zone), cmp.Compare(a.capacityType, b.capacityType),
			cmp.Compare(a.reservation, b.reservation), cmp.Compare(a.partition, b.partition))
	})
	var sites []*site
	for _, key := range keys {
		sites = append(sites, l.sites[key]...)
	}
	return sites
}

// whyBarren names the requirement that rules out the last offering.
func (l *lister) whyBarren() string {
	furthest := -1
	for _, kind := range l.pool.Class.Types {
		for _, o := range kind.Offerings {
			at, broken := firstBroken(l.onType, kind.Labels)
			if !broken {
				if at, broken = firstBroken(l.onOffering, o.Labels); !broken {
					return "class " + l.pool.Class.Name + " has no known subnet in the zones that the pool allows"
				}
				at += len(l.onType)
			}
			furthest = max(furthest, at)
		}
	}
	if furthest < 0 {
		return "no type is offered in the zones of class " + l.pool.Class.Name + "'s subnets with an image of that class"
	}
	return "its requirement " + slices.Concat(l.onType, l.onOffering)[furthest].String() + " rules out every type that its other requirements and its class allow"
}

// variants returns the combinations of values that nodes may get for keys that
// the pool defines itself. A key takes several values only if pods tell them apart.
func (w *Scheduler) variants(custom map[string][]model.Requirement) []map[string]string {
	variants := []map[string]string{{}}
	for _, key := range slices.Sorted(maps.Keys(custom)) {
		var next []map[string]string
		for _, choice := range w.choicesFor(key, custom[key]) {
			for _, v := range variants {
				if len(next) == maxVariants {
					break
				}
				v = maps.Clone(v)
				if choice.present {
					v[key] = choice.value
				}
				next = append(next, v)
			}
		}
		variants = next
	}
	return variants
}

type labelChoice struct {
	value   string
	present bool
}

func (w *Scheduler) choicesFor(key string, requirements []model.Requirement) []labelChoice {
	var listed []string
	for _, r := range requirements {
		if r.Operator == corev1.NodeSelectorOpIn && len(r.Values) == 1 {
			// The usual case, a template label, needs no look at the pods.
			return permitted(requirements, r.Values, false)
		}
		listed = append(listed, valuesNear(r)...)
	}
	listed = append(listed, "default")
	asked, mentioned := w.mentions(key)
	if key == labelTenancy {
		asked, listed = nil, []string{"default", "dedicated"}
	}
	if !mentioned {
		choices := permitted(requirements, listed, true)
		return choices[:min(1, len(choices))]
	}
	return permitted(requirements, append(asked, listed...), true)
}

// permitted keeps the distinct values that meet all requirements; absence comes first.
func permitted(requirements []model.Requirement, values []string, orAbsent bool) []labelChoice {
	var choices []labelChoice
	consider := func(c labelChoice) {
		if !slices.Contains(choices, c) && !slices.ContainsFunc(requirements, func(r model.Requirement) bool { return !r.Allows(c.value, c.present) }) {
			choices = append(choices, c)
		}
	}
	// A pool that names a key means its nodes to have it, unless it forbids that.
	if orAbsent && slices.ContainsFunc(requirements, func(r model.Requirement) bool { return r.Operator == corev1.NodeSelectorOpDoesNotExist }) {
		consider(labelChoice{})
	}
	for _, value := range values {
		consider(labelChoice{value: value, present: true})
	}
	return choices
}

// valuesNear returns values that satisfy a requirement, where it suggests any.
func valuesNear(r model.Requirement) []string {
	switch r.Operator {
	case corev1.NodeSelectorOpIn:
		return r.Values
	case corev1.NodeSelectorOpGt, corev1.NodeSelectorOpLt, model.OpGte, model.OpLte:
		if n, err := strconv.ParseInt(strings.Join(r.Values, ""), 10, 64); err == nil {
			return []string{strconv.FormatInt(n, 10), strconv.FormatInt(n+1, 10), strconv.FormatInt(max(0, n-1), 10)}
		}
	}
	return nil
}

// mentions returns the values of a key that the pods to place ask for, and
// whether any of them cares about the key at all.
func (w *Scheduler) mentions(key string) (asked []string, mentioned bool) {
	visit := func(term model.NodeTerm) {
		for _, r := range term {
			if r.Key == key {
				asked, mentioned = append(asked, valuesNear(r)...), true
			}
		}
	}
	byKey := func(t model.PodTerm) bool { return t.TopologyKey == key }
	for _, s := range w.wanted {
		for _, rule := range s.NodeRules {
			for _, term := range rule.Terms {
				visit(term)
			}
		}
		for _, p := range s.PreferredNodes {
			visit(p.Term)
		}
		mentioned = mentioned || slices.ContainsFunc(s.Affinity, byKey) || slices.ContainsFunc(s.AntiAffinity, byKey) ||
			slices.ContainsFunc(s.Spread, func(c model.Spread) bool { return c.TopologyKey == key })
	}
	slices.Sort(asked)
	return slices.Compact(asked), mentioned
}

package scheduler

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
	"k8s.io/utils/ptr"
)

// A group is the pods that a selector picks, counted by node as they come and go.
type group struct {
	selector   labels.Selector
	namespaces []string
	// byNamespace picks further namespaces by their labels.
	byNamespace labels.Selector
	// all counts the bound pods, and staying those that are not being deleted.
	all, staying map[*node]int
	// terms lists the affinity terms, of any pod, that select the group.
	terms []*term
}

// A term is one pod affinity or anti-affinity term, shared by all that state it.
type term struct {
	*group
	key string
	// weight is what each selected pod in a domain adds to its score.
	weight int64
	// repels marks a required anti-affinity.
	repels bool
	// holders counts the bound pods that have the term.
	holders map[*node]int
}

// A constraint is a topology spread constraint.
type constraint struct {
	*group
	key                        string
	maxSkew, minDomains        int
	honorAffinity, honorTaints bool
	// implied marks one of the scheduler's defaults.
	implied bool
}

func (g *group) count(p *pod, sign int) {
	addTo(g.all, p.node, sign)
	if !p.ending {
		addTo(g.staying, p.node, sign)
	}
}

func (s *Scheduler) contains(g *group, n *Needs) bool {
	return g.selector.Matches(labels.Set(n.labels)) &&
		(slices.Contains(g.namespaces, n.namespace) || g.byNamespace.Matches(s.namespaceLabels(n.namespace)))
}

func (s *Scheduler) groupsOf(n *Needs) []*group {
	for ; n.groupsSeen < len(s.groups); n.groupsSeen++ {
		if g := s.groups[n.groupsSeen]; s.contains(g, n) {
			n.groups = append(n.groups, g)
		}
	}
	return n.groups
}

func (s *Scheduler) isIn(g *group, p *pod) bool { return slices.Contains(s.groupsOf(p.Needs), g) }

func (s *Scheduler) groupOf(selector labels.Selector, namespaces []string, byNamespace labels.Selector) *group {
	key := fmt.Sprint(selector, selector.Empty(), namespaces, byNamespace, byNamespace.Empty())
	if g := s.groupKeys[key]; g != nil {
		return g
	}
	g := &group{selector: selector, namespaces: namespaces, byNamespace: byNamespace, all: map[*node]int{}, staying: map[*node]int{}}
	s.groups, s.groupKeys[key] = append(s.groups, g), g
	for _, p := range s.pods {
		if p.node != nil && s.isIn(g, p) {
			g.count(p, 1)
		}
	}
	return g
}

// selectorOf narrows a selector to the pods that share, or do not share, some of a pod's labels.
func selectorOf(from *metav1.LabelSelector, own map[string]string, same, different []string) labels.Selector {
	selector, err := metav1.LabelSelectorAsSelector(from)
	if err != nil {
		return labels.Nothing()
	}
	for i, key := range slices.Concat(same, different) {
		operator := selection.In
		if i >= len(same) {
			operator = selection.NotIn
		}
		value, labelled := own[key]
		if r, err := labels.NewRequirement(key, operator, []string{value}); labelled && err == nil {
			selector = selector.Add(*r)
		}
	}
	return selector
}

func (s *Scheduler) termOf(p *corev1.Pod, t *corev1.PodAffinityTerm, weight int32, repels bool) *term {
	namespaces := t.Namespaces
	if len(namespaces) == 0 && t.NamespaceSelector == nil {
		namespaces = []string{p.Namespace}
	}
	g := s.groupOf(selectorOf(t.LabelSelector, p.Labels, t.MatchLabelKeys, t.MismatchLabelKeys), namespaces, selectorOf(t.NamespaceSelector, nil, nil, nil))
	for _, known := range g.terms {
		if known.key == t.TopologyKey && known.weight == int64(weight) && known.repels == repels {
			return known
		}
	}
	added := &term{group: g, key: t.TopologyKey, weight: int64(weight), repels: repels, holders: map[*node]int{}}
	g.terms = append(g.terms, added)
	return added
}

func (s *Scheduler) readAffinity(n *Needs, p *corev1.Pod) {
	if p.Spec.Affinity == nil {
		return
	}
	// A bound pod's required affinity draws the pods that it selects, weakly.
	const requiredWeight = 1
	attract, repel := ptr.Deref(p.Spec.Affinity.PodAffinity, corev1.PodAffinity{}), ptr.Deref(p.Spec.Affinity.PodAntiAffinity, corev1.PodAntiAffinity{})
	for _, t := range attract.RequiredDuringSchedulingIgnoredDuringExecution {
		n.affinity = append(n.affinity, s.termOf(p, &t, requiredWeight, false))
	}
	for _, t := range repel.RequiredDuringSchedulingIgnoredDuringExecution {
		n.antiAffinity = append(n.antiAffinity, s.termOf(p, &t, 0, true))
	}
	for _, t := range attract.PreferredDuringSchedulingIgnoredDuringExecution {
		n.preferred = append(n.preferred, s.termOf(p, &t.PodAffinityTerm, t.Weight, false))
	}
	for _, t := range repel.PreferredDuringSchedulingIgnoredDuringExecution {
		n.preferred = append(n.preferred, s.termOf(p, &t.PodAffinityTerm, -t.Weight, false))
	}
	n.pulls = slices.Concat(n.affinity, n.preferred)
}

func (s *Scheduler) readSpread(n *Needs, p *corev1.Pod, siblings *metav1.LabelSelector) {
	stated := p.Spec.TopologySpreadConstraints
	implied := len(stated) == 0 && siblings != nil
	if implied {
		stated = []corev1.TopologySpreadConstraint{
			{TopologyKey: corev1.LabelHostname, MaxSkew: 3, WhenUnsatisfiable: corev1.ScheduleAnyway, LabelSelector: siblings},
			{TopologyKey: corev1.LabelTopologyZone, MaxSkew: 5, WhenUnsatisfiable: corev1.ScheduleAnyway, LabelSelector: siblings},
		}
	}
	for _, from := range stated {
		selector := selectorOf(from.LabelSelector, p.Labels, from.MatchLabelKeys, nil)
		if selector.Empty() {
			selector = labels.Nothing()
		}
		c := constraint{
			group: s.groupOf(selector, []string{p.Namespace}, labels.Nothing()), key: from.TopologyKey, implied: implied,
			maxSkew: int(from.MaxSkew), minDomains: int(ptr.Deref(from.MinDomains, 1)),
			honorAffinity: ptr.Deref(from.NodeAffinityPolicy, "") != corev1.NodeInclusionPolicyIgnore,
			honorTaints:   ptr.Deref(from.NodeTaintsPolicy, "") == corev1.NodeInclusionPolicyHonor,
		}
		if from.WhenUnsatisfiable == corev1.ScheduleAnyway {
			n.softSpread = append(n.softSpread, c)
		} else {
			n.spread = append(n.spread, c)
		}
	}
}

// A domain is the nodes that have one value of one label.
type domain struct{ key, value string }

func (n *node) domain(key string) (domain, bool) {
	value, ok := n.object.Labels[key]
	return domain{key, value}, ok
}

// A tally adds up numbers by domain.
type tally struct {
	keys []string
	sums map[domain]int64
}

func (t *tally) add(key string, counts map[*node]int, weight int64) {
	if len(counts) == 0 {
		return
	}
	if t.sums == nil {
		t.sums = map[domain]int64{}
	}
	if !slices.Contains(t.keys, key) {
		t.keys = append(t.keys, key)
	}
	for n, count := range counts {
		if d, ok := n.domain(key); ok {
			t.sums[d] += weight * int64(count)
		}
	}
}

// at sums the domains that a node is in.
func (t *tally) at(n *node) int64 {
	var sum int64
	for _, key := range t.keys {
		if d, ok := n.domain(key); ok {
			sum += t.sums[d]
		}
	}
	return sum
}

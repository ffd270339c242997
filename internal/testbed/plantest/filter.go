package plantest

import (
	"fmt"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

// A fleet is nodes with the pods bound so far. Its methods are kube-scheduler's
// filters, each worked out from nothing on every call.
type fleet struct {
	nodes      []*model.Node
	namespaces map[string]map[string]string
}

// filter returns why the scheduler would not bind a pod to a node, or nil.
func (f *fleet) filter(s *model.PodSpec, n *model.Node) error {
	switch {
	case !tolerated(s, n):
		return fmt.Errorf("it does not tolerate %v", n.Taints)
	case !selected(s, n, true):
		return fmt.Errorf("its node rules %v do not hold", s.NodeRules)
	}
	for _, check := range []func(*model.PodSpec, *model.Node) error{resourcesExceeded, portTaken, f.spreadViolated, f.antiAffinityViolated, f.affinityUnmet} {
		if err := check(s, n); err != nil {
			return err
		}
	}
	return nil
}

func tolerated(s *model.PodSpec, n *model.Node) bool {
	_, untolerated := s.Untolerated(n.Taints)
	return !untolerated
}

func selected(s *model.PodSpec, n *model.Node, withVolumes bool) bool {
	for _, rule := range s.NodeRules {
		holds := slices.ContainsFunc(rule.Terms, func(term model.NodeTerm) bool {
			return !slices.ContainsFunc(term, func(r model.Requirement) bool { return !r.Matches(n.Labels) })
		})
		if !holds && (withVolumes || rule.Volume == "") {
			return false
		}
	}
	return true
}

func resourcesExceeded(s *model.PodSpec, n *model.Node) error {
	for name, need := range s.Requests {
		used := need
		for _, p := range n.Pods {
			used += p.Spec.Requests[name]
		}
		if need > 0 && used > n.Allocatable.Offered(name) {
			return fmt.Errorf("%s would be %d of %d", name, used, n.Allocatable[name])
		}
	}
	return nil
}

func portTaken(s *model.PodSpec, n *model.Node) error {
	for _, p := range n.Pods {
		for _, taken := range p.Spec.HostPorts {
			for _, want := range s.HostPorts {
				if want.Port == taken.Port && want.Protocol == taken.Protocol && (want.IP == taken.IP || want.IP == "" || taken.IP == "") {
					return fmt.Errorf("%s has host port %d", p.Name, want.Port)
				}
			}
		}
	}
	return nil
}

func (f *fleet) matches(selector model.PodSelector, s *model.PodSpec) bool {
	byLabel := selector.NamespaceLabels != nil && selector.NamespaceLabels.Matches(labels.Set(f.namespaces[s.Namespace]))
	return (byLabel || slices.Contains(selector.Namespaces, s.Namespace)) && selector.Labels.Matches(labels.Set(s.Labels))
}

func (f *fleet) spreadViolated(s *model.PodSpec, n *model.Node) error {
	hard := slices.DeleteFunc(slices.Clone(s.Spread), func(c model.Spread) bool { return c.Soft })
	for _, c := range hard {
		domain, ok := n.Labels[c.TopologyKey]
		if !ok {
			return fmt.Errorf("the node has no %s", c.TopologyKey)
		}
		counts := f.spreadCounts(s, c, hard)
		least := math.MaxInt
		for _, count := range counts {
			least = min(least, count)
		}
		if len(counts) < c.MinDomains {
			least = 0
		}
		skew := counts[domain] - least
		if f.matches(c.Selector, s) {
			skew++
		}
		if skew > c.MaxSkew {
			return fmt.Errorf("its skew over %s would be %d with %v", c.TopologyKey, skew, counts)
		}
	}
	return nil
}

func (f *fleet) spreadCounts(s *model.PodSpec, c model.Spread, hard []model.Spread) map[string]int {
	counts := map[string]int{}
	for _, n := range f.nodes {
		lacksKey := slices.ContainsFunc(hard, func(h model.Spread) bool { _, ok := n.Labels[h.TopologyKey]; return !ok })
		if lacksKey || c.HonorAffinity && !selected(s, n, false) || c.HonorTaints && !tolerated(s, n) {
			continue
		}
		count := counts[n.Labels[c.TopologyKey]]
		for _, p := range n.Pods {
			if p.Deleted.IsZero() && f.matches(c.Selector, p.Spec) {
				count++
			}
		}
		counts[n.Labels[c.TopologyKey]] = count
	}
	return counts
}

func sameDomain(a, b *model.Node, key string) bool {
	x, okA := a.Labels[key]
	y, okB := b.Labels[key]
	return okA && okB && x == y
}

func (f *fleet) antiAffinityViolated(s *model.PodSpec, n *model.Node) error {
	for _, other := range f.nodes {
		excludes := func(from, to *model.PodSpec) bool {
			return slices.ContainsFunc(from.AntiAffinity, func(t model.PodTerm) bool {
				return t.Weight == 0 && sameDomain(n, other, t.TopologyKey) && f.matches(t.Selector, to)
			})
		}
		for _, p := range other.Pods {
			if excludes(s, p.Spec) || excludes(p.Spec, s) {
				return fmt.Errorf("anti-affinity keeps it apart from %s", p.Name)
			}
		}
	}
	return nil
}

func (f *fleet) affinityUnmet(s *model.PodSpec, n *model.Node) error {
	terms := slices.DeleteFunc(slices.Clone(s.Affinity), func(t model.PodTerm) bool { return t.Weight != 0 })
	matchesAll := func(other *model.PodSpec) bool {
		return !slices.ContainsFunc(terms, func(t model.PodTerm) bool { return !f.matches(t.Selector, other) })
	}
	anywhere, beside := false, true
	for _, t := range terms {
		if _, ok := n.Labels[t.TopologyKey]; !ok {
			return fmt.Errorf("the node has no %s", t.TopologyKey)
		}
		here := false
		for _, other := range f.nodes {
			_, labelled := other.Labels[t.TopologyKey]
			if labelled && slices.ContainsFunc(other.Pods, func(p *model.Pod) bool { return matchesAll(p.Spec) }) {
				anywhere, here = true, here || sameDomain(n, other, t.TopologyKey)
			}
		}
		beside = beside && here
	}
	if beside || !anywhere && matchesAll(s) {
		return nil
	}
	return fmt.Errorf("no pod that it wants is near %s", n.Labels[corev1.LabelHostname])
}

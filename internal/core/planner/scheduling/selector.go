package scheduling

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

// A selector is a set of shapes that some rule counts: those that all of a
// list of pod selectors pick, those that clash with a host port, or those that
// share a claim.
type selector struct {
	matches func(*model.PodSpec) bool
	// anchors holds features of which every matching shape has at least one.
	anchors []feature

	members []*shapeInfo
	listed  bool
}

// A feature is something a shape has that selectors can be looked up by: a
// label, a host port, or, as the zero value, mere existence.
type feature struct {
	key, value string
	port       int32
}

func eachFeature(s *model.PodSpec, visit func(feature)) {
	visit(feature{})
	for key, value := range s.Labels {
		visit(feature{key: key, value: value})
	}
	for i, p := range s.HostPorts {
		if !slices.ContainsFunc(s.HostPorts[:i], func(q model.HostPort) bool { return q.Port == p.Port }) {
			visit(feature{port: p.Port})
		}
	}
}

// index finds shapes by selector and selectors by shape, without trying all pairs.
type index struct {
	namespaces map[string]map[string]string
	selectors  map[string]*selector
	// housed lists the shapes that have pods on hosts. byLabel files them by
	// the value of each label key that has been asked about.
	housed  []*shapeInfo
	byLabel map[string]map[string][]*shapeInfo
	// withPorts lists those that have host ports.
	withPorts []*shapeInfo
	// repellers lists the required anti-affinity terms of those shapes, by anchor.
	repellers map[feature][]repeller
}

// A repeller is a required anti-affinity term of pods that are on hosts.
type repeller struct {
	owner    *shapeInfo
	selector *selector
	key      string
}

func (w *Scheduler) index() *index {
	if w.lazyIndex != nil {
		return w.lazyIndex
	}
	ix := &index{
		namespaces: w.snapshot.Namespaces,
		housed:     w.housed,
		selectors:  map[string]*selector{},
		byLabel:    map[string]map[string][]*shapeInfo{},
		repellers:  map[feature][]repeller{},
	}
	for _, info := range w.housed {
		if len(info.HostPorts) > 0 {
			ix.withPorts = append(ix.withPorts, info)
		}
		for _, term := range info.AntiAffinity {
			if term.Weight != 0 {
				continue
			}
			r := repeller{owner: info, selector: ix.pods(term.Selector), key: term.TopologyKey}
			for _, f := range r.selector.anchors {
				ix.repellers[f] = append(ix.repellers[f], r)
			}
		}
	}
	w.lazyIndex = ix
	return ix
}

// pods returns the selector for the shapes that all the parts pick.
func (ix *index) pods(parts ...model.PodSelector) *selector {
	var key strings.Builder
	for _, part := range parts {
		key.WriteString(strings.Join(part.Namespaces, ","))
		for _, s := range []labels.Selector{part.NamespaceLabels, part.Labels} {
			// Everything and Nothing both print as the empty string.
			key.WriteByte('|')
			if s != nil && s.Empty() {
				key.WriteByte('*')
			} else if s != nil {
				key.WriteString(s.String())
			}
		}
		key.WriteByte(';')
	}
	s := ix.selectors[key.String()]
	if s == nil {
		s = &selector{anchors: anchorsOf(parts[0].Labels), matches: func(shape *model.PodSpec) bool {
			return !slices.ContainsFunc(parts, func(part model.PodSelector) bool { return !ix.picks(part, shape) })
		}}
		ix.selectors[key.String()] = s
	}
	return s
}

func (ix *index) picks(s model.PodSelector, shape *model.PodSpec) bool {
	inScope := slices.Contains(s.Namespaces, shape.Namespace) ||
		s.NamespaceLabels != nil && s.NamespaceLabels.Matches(labels.Set(ix.namespaces[shape.Namespace]))
	return inScope && s.Labels.Matches(labels.Set(shape.Labels))
}

// anchorsOf picks the requirement of a selector that is likely to be the rarest.
func anchorsOf(s labels.Selector) []feature {
	requirements, selectable := s.Requirements()
	if !selectable {
		return nil
	}
	anchors, longest := []feature{{}}, -1
	for _, r := range requirements {
		if op := r.Operator(); op != selection.Equals && op != selection.DoubleEquals && op != selection.In {
			continue
		}
		if values := r.Values().List(); len(values[0]) > longest {
			anchors, longest = anchors[:0], len(values[0])
			for _, value := range values {
				anchors = append(anchors, feature{key: r.Key(), value: value})
			}
		}
	}
	return anchors
}

// clashing returns the selector for the shapes that cannot share a node with a port.
func (ix *index) clashing(port model.HostPort) *selector {
	key := portName(port)
	s := ix.selectors[key]
	if s == nil {
		s = &selector{anchors: []feature{{port: port.Port}}, matches: func(shape *model.PodSpec) bool {
			return slices.ContainsFunc(shape.HostPorts, func(p model.HostPort) bool {
				return p.Port == port.Port && p.Protocol == port.Protocol && (p.IP == port.IP || p.IP == "" || port.IP == "")
			})
		}}
		ix.selectors[key] = s
	}
	return s
}

// sharing returns the selector for the shapes that wait to share any of some claims.
func (ix *index) sharing(namespace string, claims []string) *selector {
	key := fmt.Sprint("claims ", namespace, "/", claims)
	s := ix.selectors[key]
	if s == nil {
		s = &selector{anchors: []feature{{}}, matches: func(shape *model.PodSpec) bool {
			return shape.Namespace == namespace && slices.ContainsFunc(shape.SharedClaims, func(c model.SharedClaim) bool { return slices.Contains(claims, c.Name) })
		}}
		ix.selectors[key] = s
	}
	return s
}

func portName(p model.HostPort) string {
	if p.IP == "" {
		return fmt.Sprintf("host port %d/%s", p.Port, p.Protocol)
	}
	return fmt.Sprintf("host port %d/%s on %s", p.Port, p.Protocol, p.IP)
}

// members returns the matching shapes that have pods on hosts, in no order.
func (ix *index) members(s *selector) []*shapeInfo {
	if !s.listed {
		for _, f := range s.anchors {
			for _, info := range ix.candidates(f) {
				if s.matches(info.PodSpec) {
					s.members = append(s.members, info)
				}
			}
		}
		s.listed = true
	}
	return s.members
}

// candidates returns housed shapes among which are all that have a feature.
// Selectors use few of the pods' label keys, so a key is filed on first use.
func (ix *index) candidates(f feature) []*shapeInfo {
	switch {
	case f.port != 0:
		return ix.withPorts
	case f.key == "":
		return ix.housed
	}
	byValue := ix.byLabel[f.key]
	if byValue == nil {
		byValue = map[string][]*shapeInfo{}
		for _, info := range ix.housed {
			if value, ok := info.Labels[f.key]; ok {
				byValue[value] = append(byValue[value], info)
			}
		}
		ix.byLabel[f.key] = byValue
	}
	return byValue[f.value]
}

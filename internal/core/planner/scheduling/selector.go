package scheduling

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

// A selector matches the pod specs that some rule counts: those that match all of a list
// of pod selectors, those that conflict with a host port, or those that share a
// PersistentVolumeClaim or a ResourceClaim.
type selector struct {
	matches func(*model.PodSpec) bool
	// indexKeys holds keys of which every matching spec has at least one.
	indexKeys []indexKey

	members []*specInfo
	listed  bool
}

// An indexKey is a property of a pod spec by which selectors are looked up: a label, a
// host port or a ResourceClaim that it names. Every spec also has the zero key.
type indexKey struct {
	key, value string
	port       int32
	claim      string
}

func eachIndexKey(s *model.PodSpec, visit func(indexKey)) {
	visit(indexKey{})
	for key, value := range s.Labels {
		visit(indexKey{key: key, value: value})
	}
	for i, p := range s.HostPorts {
		if !slices.ContainsFunc(s.HostPorts[:i], func(q model.HostPort) bool { return q.Port == p.Port }) {
			visit(indexKey{port: p.Port})
		}
	}
	for _, name := range s.SharedResourceClaims() {
		visit(indexKey{claim: name})
	}
}

// A selectorIndex finds pod specs by selector and selectors by pod spec, without trying
// all pairs.
type selectorIndex struct {
	namespaces map[string]map[string]string
	selectors  map[string]*selector
	// boundSpecs lists the specs that have bound pods. byLabel indexes them by the value
	// of each label key that has been looked up.
	boundSpecs []*specInfo
	byLabel    map[string]map[string][]*specInfo
	// withPorts lists the bound specs that have host ports.
	withPorts []*specInfo
	// byClaim lists the bound specs that share each ResourceClaim.
	byClaim map[claimName][]*specInfo
	// antiAffinity lists the bound specs' required anti-affinity terms, by their
	// selectors' index keys.
	antiAffinity map[indexKey][]antiAffinityTerm
}

// An antiAffinityTerm is a required anti-affinity term of bound pods.
type antiAffinityTerm struct {
	owner    *specInfo
	selector *selector
	key      string
}

func (sch *Scheduler) selectorIndex() *selectorIndex {
	if sch.lazySelectorIndex != nil {
		return sch.lazySelectorIndex
	}
	ix := &selectorIndex{
		namespaces:   sch.snapshot.Namespaces,
		boundSpecs:   sch.boundSpecs,
		selectors:    map[string]*selector{},
		byLabel:      map[string]map[string][]*specInfo{},
		byClaim:      map[claimName][]*specInfo{},
		antiAffinity: map[indexKey][]antiAffinityTerm{},
	}
	for _, info := range sch.boundSpecs {
		if len(info.HostPorts) > 0 {
			ix.withPorts = append(ix.withPorts, info)
		}
		for _, claim := range info.sharedClaims {
			name := claimName{info.Namespace, claim.Name}
			ix.byClaim[name] = append(ix.byClaim[name], info)
		}
		for _, term := range info.AntiAffinity {
			if term.Weight != 0 {
				continue
			}
			r := antiAffinityTerm{owner: info, selector: ix.pods(term.Selector), key: term.TopologyKey}
			for _, k := range r.selector.indexKeys {
				ix.antiAffinity[k] = append(ix.antiAffinity[k], r)
			}
		}
	}
	sch.lazySelectorIndex = ix
	return ix
}

// pods returns the selector for the pod specs that match all the parts.
func (ix *selectorIndex) pods(parts ...model.PodSelector) *selector {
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
		s = &selector{indexKeys: indexKeysOf(parts[0].Labels), matches: func(spec *model.PodSpec) bool {
			return !slices.ContainsFunc(parts, func(part model.PodSelector) bool { return !ix.matches(part, spec) })
		}}
		ix.selectors[key.String()] = s
	}
	return s
}

func (ix *selectorIndex) matches(s model.PodSelector, spec *model.PodSpec) bool {
	inScope := slices.Contains(s.Namespaces, spec.Namespace) ||
		s.NamespaceLabels != nil && s.NamespaceLabels.Matches(labels.Set(ix.namespaces[spec.Namespace]))
	return inScope && s.Labels.Matches(labels.Set(spec.Labels))
}

// indexKeysOf returns the index keys for the requirement of a selector that is likely to
// match the fewest pods.
func indexKeysOf(s labels.Selector) []indexKey {
	requirements, selectable := s.Requirements()
	if !selectable {
		return nil
	}
	keys, longest := []indexKey{{}}, -1
	for _, r := range requirements {
		if op := r.Operator(); op != selection.Equals && op != selection.DoubleEquals && op != selection.In {
			continue
		}
		if values := r.Values().List(); len(values[0]) > longest {
			keys, longest = keys[:0], len(values[0])
			for _, value := range values {
				keys = append(keys, indexKey{key: r.Key(), value: value})
			}
		}
	}
	return keys
}

// portConflicts returns the selector for the pod specs whose host ports conflict with a
// port.
func (ix *selectorIndex) portConflicts(port model.HostPort) *selector {
	key := portName(port)
	s := ix.selectors[key]
	if s == nil {
		s = &selector{indexKeys: []indexKey{{port: port.Port}}, matches: func(spec *model.PodSpec) bool {
			return slices.ContainsFunc(spec.HostPorts, func(p model.HostPort) bool {
				return p.Port == port.Port && p.Protocol == port.Protocol && (p.IP == port.IP || p.IP == "" || port.IP == "")
			})
		}}
		ix.selectors[key] = s
	}
	return s
}

// sharing returns the selector for the pod specs that share any of some unbound
// PersistentVolumeClaims.
func (ix *selectorIndex) sharing(namespace string, claims []string) *selector {
	key := fmt.Sprint("claims ", namespace, "/", claims)
	s := ix.selectors[key]
	if s == nil {
		s = &selector{indexKeys: []indexKey{{}}, matches: func(spec *model.PodSpec) bool {
			return spec.Namespace == namespace && slices.ContainsFunc(spec.SharedClaims, func(c model.SharedClaim) bool { return slices.Contains(claims, c.Name) })
		}}
		ix.selectors[key] = s
	}
	return s
}

// namingClaims returns the selector for the pod specs that name any of some ResourceClaims.
func (ix *selectorIndex) namingClaims(namespace string, claims []string) *selector {
	key := fmt.Sprint("resource claims ", namespace, "/", claims)
	s := ix.selectors[key]
	if s == nil {
		s = &selector{listed: true, matches: func(spec *model.PodSpec) bool {
			return spec.Namespace == namespace && slices.ContainsFunc(spec.SharedResourceClaims(), func(name string) bool { return slices.Contains(claims, name) })
		}}
		for _, name := range claims {
			s.indexKeys = append(s.indexKeys, indexKey{claim: name})
			for _, info := range ix.byClaim[claimName{namespace, name}] {
				if !slices.Contains(s.members, info) {
					s.members = append(s.members, info)
				}
			}
		}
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

// members returns the matching specs that have bound pods, in no particular order.
func (ix *selectorIndex) members(s *selector) []*specInfo {
	if !s.listed {
		for _, k := range s.indexKeys {
			for _, info := range ix.candidates(k) {
				if s.matches(info.PodSpec) {
					s.members = append(s.members, info)
				}
			}
		}
		s.listed = true
	}
	return s.members
}

// candidates returns a list of bound specs that includes all those with an index key.
// Selectors use few of the pods' label keys, so a label key is indexed on first use.
func (ix *selectorIndex) candidates(k indexKey) []*specInfo {
	switch {
	case k.port != 0:
		return ix.withPorts
	case k.key == "":
		return ix.boundSpecs
	}
	byValue := ix.byLabel[k.key]
	if byValue == nil {
		byValue = map[string][]*specInfo{}
		for _, info := range ix.boundSpecs {
			if value, ok := info.Labels[k.key]; ok {
				byValue[value] = append(byValue[value], info)
			}
		}
		ix.byLabel[k.key] = byValue
	}
	return byValue[k.value]
}

package lowerbound

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	awsv1 "github.com/dovetail-autoscaler/dovetail/api/aws/v1"
	karpv1 "github.com/dovetail-autoscaler/dovetail/api/karpenter/v1"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/ec2"
)

// An offerTable lists the nodes that the pools could launch, at the account's prices.
type offerTable struct {
	account *ec2.Account
	daemons []*model.Daemon
	// offers is sorted by price.
	offers []*offer
	// probes holds each zone's spot offer with the largest discount. A price step
	// moves all of a zone's spot prices, and this is the last to reach on-demand's.
	probes map[string]*offer
	// choices holds the offers that pods may use, by their node rules and tolerations.
	choices map[string]*choice
}

// An offer is an offering of an instance type in a pool.
type offer struct {
	pool     *model.Pool
	kind     *model.InstanceType
	offering *model.Offering
	price    float64
}

// A choice is the offers that some pods may use, less those that a cheaper one makes useless.
type choice struct {
	key   string
	nodes []node
	// onDemand holds the useless on-demand offers too if the account has commitments, which may cover them.
	onDemand []node
}

// A node is an offer's price, and the room that its daemons leave.
type node struct {
	price float64
	room  model.Resources

	instanceType, zone, capacityType string
}

func newOfferTable(s *model.Snapshot, account *ec2.Account) *offerTable {
	m := &offerTable{account: account, daemons: s.Daemons, probes: map[string]*offer{}, choices: map[string]*choice{}}
	for _, pool := range s.Pools {
		if pool.NotReady != nil || pool.Replicas != nil {
			continue
		}
		for _, kind := range pool.Class.Types {
			// The account has prices that its catalog lacks.
			offerings := slices.Concat(kind.Offerings, kind.Unpriced)
			for i := range offerings {
				m.add(offer{pool: pool, kind: kind, offering: &offerings[i]})
			}
		}
	}
	slices.SortStableFunc(m.offers, func(a, b *offer) int { return cmp.Compare(a.price, b.price) })
	return m
}

func (m *offerTable) add(o offer) {
	if o.offering.CapacityType == model.Reserved || !o.suitsPool() {
		return
	}
	if o.price = m.price(&o); o.price <= 0 {
		return
	}
	listed := new(o)
	m.offers = append(m.offers, listed)
	share := func(o *offer) float64 { return o.price / m.account.Catalog().OnDemand[o.kind.Name] }
	if probe := m.probes[o.offering.Zone]; o.offering.CapacityType == model.Spot && (probe == nil || share(listed) < share(probe)) {
		m.probes[o.offering.Zone] = listed
	}
}

func (m *offerTable) price(o *offer) float64 {
	return m.account.Price(o.kind.Name, o.offering.Zone, o.offering.CapacityType)
}

// repriced reports whether spot prices have moved since the table was listed.
func (m *offerTable) repriced() bool {
	for _, probe := range m.probes {
		if m.price(probe) != probe.price {
			return true
		}
	}
	return false
}

// label returns a label that the offer's node is sure to have.
func (o *offer) label(key string) (string, bool) {
	for _, set := range [...]map[string]string{o.offering.Labels, o.kind.Labels, o.pool.Labels} {
		if value, ok := set[key]; ok {
			return value, true
		}
	}
	if key == karpv1.LabelRegistered || key == karpv1.LabelInitialized {
		return "true", true
	}
	return "", key == corev1.LabelHostname
}

func (o *offer) suitsPool() bool {
	for _, r := range o.pool.Requirements {
		if !o.mayMeet(r) {
			return false
		}
	}
	// A template label that AWS decides, such as the architecture, narrows the pool.
	for key, value := range o.pool.Labels {
		if have, _ := o.label(key); have != value {
			return false
		}
	}
	return true
}

// mayMeet reports whether the offer's node can meet a requirement. A label whose
// value the pool chooses at launch is taken to meet any, which can only lower the bound.
func (o *offer) mayMeet(r model.Requirement) bool {
	if value, ok := o.label(r.Key); ok || r.Allows("", false) {
		return r.Allows(value, ok)
	}
	fromAWS := karpv1.IsWellKnownLabel(r.Key) || strings.HasPrefix(r.Key, awsv1.Group+"/")
	return r.Key == awsv1.LabelInstanceTenancy ||
		!fromAWS && slices.ContainsFunc(o.pool.Requirements, func(own model.Requirement) bool { return own.Key == r.Key })
}

func (o *offer) mayRun(spec *model.PodSpec) bool {
	if _, untolerated := spec.Untolerated(o.pool.Taints); untolerated {
		return false
	}
	meets := func(term model.NodeTerm) bool {
		return !slices.ContainsFunc(term, func(r model.Requirement) bool { return !o.mayMeet(r) })
	}
	return !slices.ContainsFunc(spec.NodeRules, func(rule model.NodeRule) bool { return !slices.ContainsFunc(rule.Terms, meets) })
}

// room returns what is left for pods after the daemons that are sure to run.
func (o *offer) room(daemons []*model.Daemon) model.Resources {
	room := maps.Clone(o.kind.Allocatable)
	for _, d := range daemons {
		if _, untolerated := d.Spec.Untolerated(o.pool.Taints); !untolerated && model.RulesHold(d.Spec.NodeRules, o.label) {
			for name, amount := range d.Spec.Requests {
				room[name] = max(0, room[name]-amount)
			}
		}
	}
	return room
}

func holds(room, size model.Resources) bool {
	for name, amount := range size {
		if amount > room[name] {
			return false
		}
	}
	return true
}

// A demand is what one pod asks of an offerTable.
type demand struct {
	// choice is nil if no offer can run the pod.
	choice   *choice
	requests model.Resources
	// ownNode reports that no two of the pod's replicas may share a node.
	ownNode bool
}

func (m *offerTable) demandOf(spec *model.PodSpec) *demand {
	c := m.choiceOf(spec)
	if !slices.ContainsFunc(c.nodes, func(n node) bool { return holds(n.room, spec.Requests) }) {
		return &demand{}
	}
	ownNode := slices.ContainsFunc(spec.AntiAffinity, func(t model.PodTerm) bool {
		return t.Weight == 0 && t.TopologyKey == corev1.LabelHostname &&
			slices.Contains(t.Selector.Namespaces, spec.Namespace) && t.Selector.Labels.Matches(labels.Set(spec.Labels))
	})
	return &demand{choice: c, requests: spec.Requests, ownNode: ownNode}
}

func (m *offerTable) choiceOf(spec *model.PodSpec) *choice {
	key, _ := json.Marshal(model.PodSpec{NodeRules: spec.NodeRules, Tolerations: spec.Tolerations}) // They hold only text and numbers.
	c := m.choices[string(key)]
	if c != nil {
		return c
	}
	c = &choice{key: string(key)}
	m.choices[c.key] = c
	committed := m.account.HasCommitments()
	for _, o := range m.offers {
		if !o.mayRun(spec) {
			continue
		}
		// The dearest nodes so far are the likeliest to hold all that this one does.
		room, useless := o.room(m.daemons), false
		for i := len(c.nodes) - 1; i >= 0 && !useless; i-- {
			useless = holds(c.nodes[i].room, room)
		}
		n := node{o.price, room, o.kind.Name, o.offering.Zone, o.offering.CapacityType}
		if !useless {
			c.nodes = append(c.nodes, n)
		} else if committed && n.capacityType == model.OnDemand {
			c.onDemand = append(c.onDemand, n)
		}
	}
	return c
}

// Package inventory keeps the last good answer of every read from AWS, publishes
// it as a [cloud.Inventory], and gives its stored form and the times at which to
// read and save. It does no I/O: package aws and the simulator's provider fill it.
package inventory

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/utils/clock"

	"github.com/dovetail-autoscaler/dovetail/internal/cloud"
	"github.com/dovetail-autoscaler/dovetail/internal/cloud/catalog"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

// State is the last good answer of every source. Its maps and slices are
// replaced, never changed, so a copy of it is a snapshot.
type State struct {
	// Types has no zones; Offerings gives them by type name.
	Types     []catalog.InstanceType        `json:"types,omitzero"`
	Offerings map[string][]string           `json:"offerings,omitzero"`
	OnDemand  map[string]float64            `json:"onDemand,omitzero"`
	Spot      map[string]map[string]float64 `json:"spot,omitzero"`

	Subnets     []catalog.Subnet `json:"subnets,omitzero"`
	Instances   []cloud.Instance `json:"instances,omitzero"`
	InstancesAt time.Time        `json:"instancesAt,omitzero"`
	Aborted     []cloud.Instance `json:"-"`

	Cluster cloud.Cluster               `json:"cluster,omitzero"`
	Scoring model.ScoringStrategy       `json:"scoring,omitzero"`
	Classes map[string]cloud.ClassFacts `json:"classes,omitzero"`

	Commitments        []cloud.Commitment        `json:"commitments,omitempty"`
	UnknownCommitments []cloud.UnknownCommitment `json:"-"`
}

// A Cache turns the sources' answers and failures into published inventories.
// It is safe for concurrent use.
type Cache struct {
	region string
	clock  clock.PassiveClock
	log    logr.Logger

	latest  atomic.Pointer[cloud.Inventory]
	wanted  wantedCommitments
	encoder encoder

	mu    sync.Mutex
	state State
	// awaitPrices holds the first catalogue back, so that the first nodes are not
	// chosen by built-in prices a moment before the real ones come.
	awaitPrices bool
	failing     map[cloud.Source]cloud.Staleness
	classStale  map[string][]cloud.Staleness
	subscribers []func()
}

// New returns a cache that knows only what is configured about the cluster.
func New(region string, cluster cloud.Cluster, clk clock.PassiveClock, log logr.Logger) *Cache {
	c := &Cache{
		region: region, clock: clk, log: log, state: State{Cluster: cluster},
		failing:    map[cloud.Source]cloud.Staleness{},
		classStale: map[string][]cloud.Staleness{},
	}
	c.latest.Store(&cloud.Inventory{Cluster: cluster})
	return c
}

// AwaitPrices holds the first catalogue back, unless one was restored, until the
// function that it returns is called.
func (c *Cache) AwaitPrices() (done func()) {
	c.Update(func(s *State) { c.awaitPrices = s.Types == nil || s.Spot == nil })
	return func() { c.Update(func(*State) { c.awaitPrices = false }) }
}

// Inventory returns the latest inventory.
func (c *Cache) Inventory() *cloud.Inventory { return c.latest.Load() }

// OnChange has changed called after each replacement of the inventory.
func (c *Cache) OnChange(changed func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.subscribers = append(c.subscribers, changed)
}

// ReportStale replaces a class's entries among the stale sources.
func (c *Cache) ReportStale(class string, stale []cloud.Staleness) {
	c.Update(func(*State) { c.classStale[class] = slices.Clone(stale) })
}

// Forget drops what is held about a class.
func (c *Cache) Forget(class string) {
	c.Update(func(s *State) {
		delete(c.classStale, class)
		s.Classes = maps.Clone(s.Classes)
		delete(s.Classes, class)
	})
}

// UpdateClass changes the facts of one class.
func (c *Cache) UpdateClass(class string, change func(*cloud.ClassFacts)) {
	c.Update(func(s *State) {
		facts := s.Classes[class]
		change(&facts)
		classes := map[string]cloud.ClassFacts{}
		maps.Copy(classes, s.Classes)
		classes[class] = facts
		s.Classes = classes
	})
}

// State returns what is known now.
func (c *Cache) State() State {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.state
}

// Record notes how a source's latest read went.
func (c *Cache) Record(source cloud.Source, err error) {
	c.Update(func(*State) {
		old, wasFailing := c.failing[source]
		if err == nil {
			if wasFailing {
				c.log.Info("AWS data is fresh again", "source", source)
			}
			delete(c.failing, source)
			return
		}
		stale := cloud.Failed(source, err, c.clock.Now())
		if wasFailing {
			stale.Since = old.Since
		}
		if stale.Error != old.Error {
			c.log.Error(err, "cannot refresh AWS data; retrying in the background", "source", source)
		}
		c.failing[source] = stale
	})
}

// Update applies a change under the lock, and publishes the result if it differs.
func (c *Cache) Update(change func(*State)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	before, old := c.state, c.latest.Load()
	change(&c.state)
	k := &c.state
	same := sameCatalog(before, *k)
	if same { // keep the old values, which later comparisons find equal by address
		k.Types, k.Offerings, k.OnDemand, k.Spot = before.Types, before.Offerings, before.OnDemand, before.Spot
	}
	next := &cloud.Inventory{
		Catalog: old.Catalog, Subnets: k.Subnets, Instances: k.Instances, InstancesAt: k.InstancesAt,
		Aborted: k.Aborted, Cluster: k.Cluster, Scoring: k.Scoring, Classes: k.Classes, Stale: c.stale(),
		Commitments: k.Commitments, UnknownCommitments: k.UnknownCommitments,
	}
	if k.Types != nil && k.Offerings != nil && !c.awaitPrices && (old.Catalog == nil || !same) {
		next.Catalog = k.catalog(c.region)
	}
	// Shared maps and slices compare by address, so this is cheap.
	if reflect.DeepEqual(old, next) {
		return
	}
	c.latest.Store(next)
	for _, changed := range c.subscribers {
		changed()
	}
}

func sameCatalog(a, b State) bool {
	return reflect.DeepEqual(a.Types, b.Types) && reflect.DeepEqual(a.Offerings, b.Offerings) &&
		reflect.DeepEqual(a.OnDemand, b.OnDemand) && reflect.DeepEqual(a.Spot, b.Spot)
}

func (s *State) catalog(region string) *catalog.Catalog {
	c := &catalog.Catalog{Region: region, Types: slices.Clone(s.Types), Spot: s.Spot, OnDemand: map[string]float64{}}
	for i := range c.Types {
		c.Types[i].Zones = s.Offerings[c.Types[i].Name]
	}
	// Built-in prices fill the gaps, except among prices of another currency.
	if s.OnDemand == nil || catalog.Currency(region) == "USD" {
		maps.Copy(c.OnDemand, catalog.Builtin().OnDemand)
	}
	maps.Copy(c.OnDemand, s.OnDemand)
	if c.Spot == nil {
		c.Spot = c.EstimateSpot() // so that spot pools launch although no spot price has ever been read
	}
	return c
}

func (c *Cache) stale() []cloud.Staleness {
	var all []cloud.Staleness
	for source, stale := range c.failing {
		stale.Instead = c.state.instead(source)
		all = append(all, stale)
	}
	for _, stale := range c.classStale {
		all = append(all, stale...)
	}
	slices.SortFunc(all, func(a, b cloud.Staleness) int {
		return cmp.Or(strings.Compare(a.Class, b.Class), cmp.Compare(a.Source, b.Source))
	})
	return all
}

// instead names what stands in for a failing source.
func (s *State) instead(source cloud.Source) string {
	answered := map[cloud.Source]bool{
		cloud.SourceInstanceTypes:  s.Types != nil,
		cloud.SourceOfferings:      s.Offerings != nil,
		cloud.SourceOnDemandPrices: s.OnDemand != nil,
		cloud.SourceSpotPrices:     s.Spot != nil,
		cloud.SourceSubnets:        s.Subnets != nil,
		cloud.SourceInstances:      !s.InstancesAt.IsZero(),
		cloud.SourceCluster:        s.Cluster.Endpoint != "" && s.Cluster.Version != "",
	}
	switch {
	case answered[source]:
		return cloud.LastGood
	case source == cloud.SourceOnDemandPrices:
		return "the built-in prices"
	case source == cloud.SourceSpotPrices:
		return "estimates from on-demand prices"
	default:
		return ""
	}
}

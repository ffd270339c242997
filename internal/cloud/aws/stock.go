package aws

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
)

// known is the last good answer of every source. Its maps and slices are
// replaced, never changed, so a copy of it is a snapshot.
type known struct {
	// Types has no zones; Offerings gives them by type name.
	Types     []catalog.InstanceType        `json:"types"`
	Offerings map[string][]string           `json:"offerings"`
	OnDemand  map[string]float64            `json:"onDemand"`
	Spot      map[string]map[string]float64 `json:"spot"`

	Subnets     []catalog.Subnet `json:"subnets"`
	Instances   []cloud.Instance `json:"instances"`
	InstancesAt time.Time        `json:"instancesAt"`
	Aborted     []cloud.Instance `json:"-"`

	Cluster cloud.Cluster               `json:"cluster"`
	Classes map[string]cloud.ClassFacts `json:"classes"`
}

// stock turns the sources' answers and failures into published inventories.
type stock struct {
	region string
	clock  clock.Clock
	log    logr.Logger

	latest atomic.Pointer[cloud.Inventory]

	mu    sync.Mutex
	known known
	// awaitPrices holds the first catalogue back, so that the first nodes are not
	// chosen by built-in prices a moment before the real ones come.
	awaitPrices bool
	failing     map[cloud.Source]cloud.Staleness
	classStale  map[string][]cloud.Staleness
	subscribers []func()
}

func newStock(opts Options, region string) *stock {
	s := &stock{
		region: region, clock: opts.Clock, log: opts.Log,
		failing:    map[cloud.Source]cloud.Staleness{},
		classStale: map[string][]cloud.Staleness{},
	}
	s.known.Cluster = cloud.Cluster{Name: opts.ClusterName, Endpoint: opts.ClusterEndpoint, CABundle: opts.ClusterCABundle}
	s.latest.Store(&cloud.Inventory{Cluster: s.known.Cluster})
	return s
}

// Inventory returns the latest inventory.
func (s *stock) Inventory() *cloud.Inventory { return s.latest.Load() }

// OnChange has changed called after each replacement of the inventory.
func (s *stock) OnChange(changed func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.subscribers = append(s.subscribers, changed)
}

// ReportStale replaces a class's entries among the stale sources.
func (s *stock) ReportStale(class string, stale []cloud.Staleness) {
	s.update(func(*known) { s.classStale[class] = slices.Clone(stale) })
}

// Forget drops what is held about a class.
func (s *stock) Forget(class string) {
	s.update(func(k *known) {
		delete(s.classStale, class)
		k.Classes = maps.Clone(k.Classes)
		delete(k.Classes, class)
	})
}

func (s *stock) updateClass(class string, change func(*cloud.ClassFacts)) {
	s.update(func(k *known) {
		facts := k.Classes[class]
		change(&facts)
		classes := map[string]cloud.ClassFacts{}
		maps.Copy(classes, k.Classes)
		classes[class] = facts
		k.Classes = classes
	})
}

func (s *stock) snapshot() known {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.known
}

// record notes how a source's latest read went.
func (s *stock) record(source cloud.Source, err error) {
	s.update(func(*known) {
		old, wasFailing := s.failing[source]
		if err == nil {
			if wasFailing {
				s.log.Info("AWS data is fresh again", "source", source)
			}
			delete(s.failing, source)
			return
		}
		stale := cloud.Failed(source, err, s.clock.Now())
		if wasFailing {
			stale.Since = old.Since
		}
		if stale.Error != old.Error {
			s.log.Error(err, "cannot refresh AWS data; retrying in the background", "source", source)
		}
		s.failing[source] = stale
	})
}

// update applies a change under the lock, and publishes the result if it differs.
func (s *stock) update(change func(*known)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	before, old := s.known, s.latest.Load()
	change(&s.known)
	k := &s.known
	next := &cloud.Inventory{
		Catalog: old.Catalog, Subnets: k.Subnets, Instances: k.Instances, InstancesAt: k.InstancesAt,
		Aborted: k.Aborted, Cluster: k.Cluster, Classes: k.Classes, Stale: s.stale(),
	}
	if k.Types != nil && k.Offerings != nil && !s.awaitPrices && (old.Catalog == nil || !sameCatalog(before, *k)) {
		next.Catalog = k.catalog(s.region)
	}
	// Shared maps and slices compare by address, so this is cheap.
	if reflect.DeepEqual(old, next) {
		return
	}
	s.latest.Store(next)
	for _, changed := range s.subscribers {
		changed()
	}
}

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

func sameCatalog(a, b known) bool {
	return reflect.DeepEqual(a.Types, b.Types) && reflect.DeepEqual(a.Offerings, b.Offerings) &&
		reflect.DeepEqual(a.OnDemand, b.OnDemand) && reflect.DeepEqual(a.Spot, b.Spot)
}

func (k *known) catalog(region string) *catalog.Catalog {
	c := &catalog.Catalog{Region: region, Types: slices.Clone(k.Types), Spot: k.Spot, OnDemand: map[string]float64{}}
	for i := range c.Types {
		c.Types[i].Zones = k.Offerings[c.Types[i].Name]
	}
	// Built-in prices fill the gaps, except among prices of another currency.
	if k.OnDemand == nil || currency(region) == "USD" {
		maps.Copy(c.OnDemand, catalog.Builtin().OnDemand)
	}
	maps.Copy(c.OnDemand, k.OnDemand)
	if c.Spot == nil {
		c.Spot = estimateSpot(c)
	}
	return c
}

// estimateSpot lets spot pools launch although no spot price has ever been read.
func estimateSpot(c *catalog.Catalog) map[string]map[string]float64 {
	prices := map[string]map[string]float64{}
	for _, t := range c.Types {
		if price := c.OnDemand[t.Name]; t.Spot && price > 0 {
			prices[t.Name] = map[string]float64{}
			for _, zone := range t.Zones {
				prices[t.Name][zone] = price * catalog.SpotShare
			}
		}
	}
	return prices
}

func (s *stock) stale() []cloud.Staleness {
	var all []cloud.Staleness
	for source, stale := range s.failing {
		stale.Instead = s.known.instead(source)
		all = append(all, stale)
	}
	for _, stale := range s.classStale {
		all = append(all, stale...)
	}
	slices.SortFunc(all, func(a, b cloud.Staleness) int {
		return cmp.Or(strings.Compare(a.Class, b.Class), cmp.Compare(a.Source, b.Source))
	})
	return all
}

// instead names what stands in for a failing source.
func (k *known) instead(source cloud.Source) string {
	answered := map[cloud.Source]bool{
		cloud.SourceInstanceTypes:  k.Types != nil,
		cloud.SourceOfferings:      k.Offerings != nil,
		cloud.SourceOnDemandPrices: k.OnDemand != nil,
		cloud.SourceSpotPrices:     k.Spot != nil,
		cloud.SourceSubnets:        k.Subnets != nil,
		cloud.SourceInstances:      !k.InstancesAt.IsZero(),
		cloud.SourceCluster:        k.Cluster.Endpoint != "" && k.Cluster.Version != "",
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

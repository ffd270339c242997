package snapshot

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/utils/ptr"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

// draState holds the objects of dynamic resource allocation.
type draState struct {
	claims, templates map[key]*resourceClaimRecord
	classes           map[string]*deviceClassRecord
	slices            map[string]*sliceRecord
	// slicesOn and slicesIn index the slices by node and by pool, and claimsOn the claims by the
	// pools that they hold devices of.
	slicesOn index[string, string]
	slicesIn index[devicePoolID, string]
	claimsOn index[devicePoolID, key]
	// clusterWide holds, by driver, the slices that belong to no single node.
	clusterWide index[string, string]
	// pools caches [Store.completePool].
	pools map[devicePoolID]*model.DevicePool
}

func newDRAState() draState {
	return draState{
		claims: map[key]*resourceClaimRecord{}, templates: map[key]*resourceClaimRecord{}, classes: map[string]*deviceClassRecord{}, slices: map[string]*sliceRecord{},
		slicesOn: index[string, string]{}, slicesIn: index[devicePoolID, string]{}, claimsOn: index[devicePoolID, key]{}, pools: map[devicePoolID]*model.DevicePool{},
		clusterWide: index[string, string]{},
	}
}

type devicePoolID struct{ driver, pool string }

type deviceID struct {
	devicePoolID
	device string
}

// A sliceRecord is what the store keeps of a ResourceSlice of one node.
type sliceRecord struct {
	node              string
	pool              devicePoolID
	generation, count int64
	devices           []resourcev1.Device
	counters          []resourcev1.CounterSet
	// shares reports that claims may share some of the devices. In devices, none can be shared.
	shares bool
}

// SetResourceSlice adds or updates a ResourceSlice. Of one that belongs to no single node, only the
// driver is kept.
func (s *Store) SetResourceSlice(slice *resourcev1.ResourceSlice) {
	var record *sliceRecord
	if spec := slice.Spec.DeepCopy(); ptr.Deref(spec.NodeName, "") != "" {
		record = &sliceRecord{
			node: *spec.NodeName, pool: devicePoolID{spec.Driver, spec.Pool.Name}, generation: spec.Pool.Generation, count: spec.Pool.ResourceSliceCount,
			devices: spec.Devices, counters: spec.SharedCounters,
		}
		for i := range record.devices {
			d := &record.devices[i]
			record.shares, d.AllowMultipleAllocations = record.shares || ptr.Deref(d.AllowMultipleAllocations, false), nil
		}
	}
	s.set(kindResourceSlice, slice, func(k key) {
		s.putSlice(k.name, record)
		s.putClusterWide(slice.Spec.Driver, k.name, record == nil)
	})
}

// DeleteResourceSlice removes a ResourceSlice.
func (s *Store) DeleteResourceSlice(slice *resourcev1.ResourceSlice) {
	s.delete(kindResourceSlice, slice, func(k key) {
		s.putSlice(k.name, nil)
		for driver := range s.dra.clusterWide {
			s.putClusterWide(driver, k.name, false)
		}
	})
}

// clusterWideDrivers stands for the keys of [draState.clusterWide], which pods with claims read.
var clusterWideDrivers = ref{kind: kindResourceSlice}

func (s *Store) putClusterWide(driver, slice string, is bool) {
	before := len(s.dra.clusterWide)
	if s.dra.clusterWide.remove(driver, slice); is {
		s.dra.clusterWide.add(driver, slice)
	}
	if len(s.dra.clusterWide) != before {
		s.resolveReadersAgain(clusterWideDrivers)
	}
}

// selectsClusterWide reports whether a selector names a driver whose devices belong to no single node.
func (s *Store) selectsClusterWide(expression string) bool {
	for driver := range s.dra.clusterWide {
		if _, forecast := model.PluginResources[driver]; !forecast && (strings.Contains(expression, "'"+driver+"'") || strings.Contains(expression, `"`+driver+`"`)) {
			return true
		}
	}
	return false
}

func (s *Store) putSlice(name string, record *sliceRecord) {
	old := s.dra.slices[name]
	if !assign(s.dra.slices, name, record) {
		return
	}
	if old != nil {
		s.dra.slicesOn.remove(old.node, name)
		s.dra.slicesIn.remove(old.pool, name)
		s.stale.nodes.add(old.node)
		delete(s.dra.pools, old.pool)
	}
	if record != nil {
		s.dra.slicesOn.add(record.node, name)
		s.dra.slicesIn.add(record.pool, name)
		s.stale.nodes.add(record.node)
		delete(s.dra.pools, record.pool)
	}
}

func (s *Store) devicePoolChanged(id devicePoolID) {
	for name := range s.dra.slicesIn[id] {
		s.stale.nodes.add(s.dra.slices[name].node)
	}
}

// completePool returns a pool if all the slices of its newest generation are there, and else nil.
func (s *Store) completePool(id devicePoolID) *model.DevicePool {
	if pool, known := s.dra.pools[id]; known {
		return pool
	}
	var newest []*sliceRecord
	for _, name := range slices.Sorted(maps.Keys(s.dra.slicesIn[id])) {
		switch slice := s.dra.slices[name]; {
		case len(newest) == 0 || slice.generation > newest[0].generation:
			newest = []*sliceRecord{slice}
		case slice.generation == newest[0].generation:
			newest = append(newest, slice)
		}
	}
	if s.dra.pools[id] = nil; int64(len(newest)) == newest[0].count {
		var devices []resourcev1.Device
		var counters []resourcev1.CounterSet
		for _, slice := range newest {
			devices, counters = append(devices, slice.devices...), append(counters, slice.counters...)
		}
		s.dra.pools[id] = model.NewDevicePool(id.driver, devices, counters)
	}
	return s.dra.pools[id]
}

// devicePoolsOn returns the pools that have a slice on a node, sorted.
func (s *Store) devicePoolsOn(node string) []devicePoolID {
	ids := set[devicePoolID]{}
	for name := range s.dra.slicesOn[node] {
		ids.add(s.dra.slices[name].pool)
	}
	return slices.SortedFunc(maps.Keys(ids), func(a, b devicePoolID) int {
		return cmp.Or(cmp.Compare(a.driver, b.driver), cmp.Compare(a.pool, b.pool))
	})
}

// addDevices sets a joined node's devices, and which of them are allocated.
func (s *Store) addDevices(n *model.Node) {
	if len(s.dra.slicesOn[n.Name]) == 0 {
		return
	}
	indexOf, holders := map[deviceID]int{}, set[key]{}
	for _, id := range s.devicePoolsOn(n.Name) {
		pool := s.completePool(id)
		if pool == nil {
			continue
		}
		for _, d := range pool.Devices {
			indexOf[deviceID{id, d.Name}] = len(indexOf)
		}
		n.Devices = append(n.Devices, pool)
		maps.Copy(holders, s.dra.claimsOn[id])
	}
	for name := range s.dra.slicesOn[n.Name] {
		if slice := s.dra.slices[name]; slice.shares {
			n.SharesDevices = max(n.SharesDevices, slice.pool.driver)
		}
	}
	claimed := map[string]int64{}
	for _, k := range slices.SortedFunc(maps.Keys(holders), key.compare) {
		claim := s.dra.claims[k]
		a := model.DeviceAllocation{Namespace: k.namespace, Pods: claim.pods}
		for _, d := range claim.devices {
			if at, published := indexOf[d]; published {
				if a.Devices = append(a.Devices, at); !claim.extended {
					claimed[d.driver]++
				}
			}
		}
		if claim.otherHolder != "" {
			a.Pods = nil
		}
		if len(claim.pods) > 0 || claim.otherHolder != "" {
			n.DeviceAllocations = append(n.DeviceAllocations, a)
		}
	}
	s.addDeviceResources(n, claimed)
}

// addDeviceResources shows a driver's devices as the resource that a device plugin would report.
// As capacity they count against limits. They are allocatable only if a DeviceClass serves
// requests for that resource, and claims have not taken them.
func (s *Store) addDeviceResources(n *model.Node, claimed map[string]int64) {
	for driver, name := range model.PluginResources {
		count := wholeDevices(n.Devices.Of(driver))
		if count == 0 || n.Allocatable[name] > 0 {
			continue
		}
		if n.Capacity = maps.Clone(n.Capacity); n.Capacity != nil {
			n.Capacity[name] = count
		}
		if s.servesExtended(name) && n.Allocatable != nil {
			n.Allocatable[name] = max(0, count-claimed[driver])
		}
	}
}

// wholeDevices counts the GPUs, EFAs or Neuron devices in a pool, which may list their partitions
// and other devices too.
func wholeDevices(pool *model.DevicePool) (count int64) {
	if pool == nil {
		return 0
	}
	for _, d := range pool.Devices {
		text := func(name resourcev1.QualifiedName) string { return ptr.Deref(d.Attributes[name].StringValue, "") }
		if text("type") == "gpu" || text("resourceType") == "neuron_device" || strings.Contains(text("dra.net/pciDevice"), "Elastic Fabric Adapter") {
			count++
		}
	}
	return count
}

func (s *Store) servesExtended(name corev1.ResourceName) bool {
	for _, class := range s.dra.classes {
		if class.extendedResource == name {
			return true
		}
	}
	return false
}

// PublishedDevices says how far a node's drivers have come.
type PublishedDevices struct {
	// Drivers names the drivers all of whose pools on the node are complete.
	Drivers []string
	// Resources names the extended resources that their devices serve.
	Resources []corev1.ResourceName
}

// PublishedDevices returns what a Node's drivers have published.
func (s *Store) PublishedDevices(node string) PublishedDevices {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.publishedDevices(node)
}

func (s *Store) publishedDevices(node string) (p PublishedDevices) {
	ids := s.devicePoolsOn(node)
	for _, id := range ids {
		incomplete := func(other devicePoolID) bool { return other.driver == id.driver && s.completePool(other) == nil }
		if slices.ContainsFunc(ids, incomplete) || slices.Contains(p.Drivers, id.driver) {
			continue
		}
		p.Drivers = append(p.Drivers, id.driver)
		if name := model.PluginResources[id.driver]; name != "" && s.servesExtended(name) {
			p.Resources = append(p.Resources, name)
		}
	}
	return p
}

// Lacks returns those of some drivers that have yet to publish all their slices.
func (p PublishedDevices) Lacks(drivers []string) (lacking []string) {
	for _, driver := range drivers {
		if !slices.Contains(p.Drivers, driver) {
			lacking = append(lacking, driver)
		}
	}
	return lacking
}

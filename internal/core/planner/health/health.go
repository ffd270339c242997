// Package health learns from the nodes that were bought: how much they really offer, which
// never start or never get their pods, and which zones are failing.
//
// It is pure, like the rest of the planner. What it learns goes into a
// [model.Observations], which comes back in the next snapshot's memory. Examining the same
// nodes twice gives the same result, so it does no harm if a crash loses the Observations
// or a caller never stores them.
package health

import (
	"reflect"
	"slices"
	"time"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/nodeindex"
)

// A Review is the result of examining a snapshot's nodes.
type Review struct {
	// Removals lists the new nodes that are given up on.
	Removals []model.Removal
	// RequeueAt is when a timeout or a pause ends, or zero.
	RequeueAt time.Time

	s     *model.Snapshot
	pools map[string]*model.Pool
	// nodes holds those with a NodeClaim that are not deleted, sorted by its name.
	nodes            []*nodeindex.Summary
	zones            map[string]zoneCounts
	localVolumeSpecs map[string]*model.PodSpec
	observed         model.Observations
	lazyCorrection   *correction
}

// Examine reviews a snapshot.
func Examine(s *model.Snapshot) *Review {
	nodes := nodeindex.Of(s).Nodes
	r := &Review{s: s, nodes: make([]*nodeindex.Summary, 0, len(nodes)), pools: make(map[string]*model.Pool, len(s.Pools)), zones: countZones(nodes), localVolumeSpecs: specsWithLocalClaims(s.Pending)}
	for _, p := range s.Pools {
		r.pools[p.Name] = p
	}
	for _, n := range nodes {
		if n.Claim != "" && n.Deleted.IsZero() {
			r.nodes = append(r.nodes, n)
		}
	}
	r.measure()
	r.observeDevices()
	r.closeBreakers()
	r.timeOut()
	return r
}

// Observations returns what is to be remembered, or nil if nothing has changed.
func (r *Review) Observations() *model.Observations {
	old, now := r.s.Memory.Observations, r.observed
	if slices.Equal(old.Measurements, now.Measurements) && sameItems(old.Breakers, now.Breakers) && sameItems(old.Avoided, now.Avoided) &&
		sameDevices(old.Devices, now.Devices) {
		return nil
	}
	return &now
}

// sameItems compares two lists, and treats nil and empty as equal.
func sameItems[T any](a, b []T) bool { return len(a)+len(b) == 0 || reflect.DeepEqual(a, b) }

// Corrected returns the snapshot with the forecasts that real nodes have corrected.
func (r *Review) Corrected() *model.Snapshot {
	return r.withObservedDevices(r.corrected(r.s, optimistic))
}

// WithoutSuspects returns the corrected snapshot s with pessimistic forecasts, and with
// cool-downs on the failing zones and on the zones and types whose nodes recently failed
// to start. If that changes nothing it returns s itself.
func (r *Review) WithoutSuspects(s *model.Snapshot) *model.Snapshot {
	s = r.corrected(s, pessimistic)
	avoided := slices.Concat(r.failingZones(), r.observed.Avoided)
	if len(avoided) == 0 {
		return s
	}
	filtered := *s
	filtered.Memory.Cooldowns = slices.Concat(s.Memory.Cooldowns, avoided)
	return &filtered
}

// Notices reports corrected forecasts and failing zones, for as long as they last.
func (r *Review) Notices() []model.Notice {
	return slices.Concat(r.forecastNotices(), r.zoneNotices(), r.deviceNotices())
}

func (r *Review) requeueAt(t time.Time) {
	r.RequeueAt = model.EarliestAfter(r.s.Now, r.RequeueAt, t)
}

// classOf returns nil for a node whose pool or class is unknown.
func (r *Review) classOf(n *model.Node) *model.Class {
	if pool := r.pools[n.Pool]; pool != nil {
		return pool.Class
	}
	return nil
}

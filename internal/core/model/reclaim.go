package model

import (
	"slices"
	"time"
)

const (
	// A reclaimed spot pool is avoided for firstAvoidance. That doubles, up to longestAvoidance,
	// each time that it is reclaimed again within reclaimMemory of the last notice.
	firstAvoidance, longestAvoidance = time.Hour, 8 * time.Hour
	reclaimMemory                    = 24 * time.Hour
	// mostReclaims keeps the saved list to about 60 KiB.
	mostReclaims = 500
)

// A Reclaim records that EC2 has lately taken back spot instances of one type in one zone, or
// has warned that it may.
type Reclaim struct {
	InstanceType string `json:"instanceType"`
	Zone         string `json:"zone"`
	// Last is when the latest notice came.
	Last time.Time `json:"last"`
	// Until is when launches stop avoiding that spot pool.
	Until time.Time `json:"until"`
}

// Reclaimed returns the memory after a spot interruption or a rebalance recommendation.
//
// A notice that comes while the pool is still avoided belongs to the same wave: it starts the
// wait again, but does not double it.
func (m Memory) Reclaimed(instanceType, zone string, now time.Time) Memory {
	if instanceType == "" || zone == "" {
		return m
	}
	kept := slices.DeleteFunc(slices.Clone(m.Reclaims), func(r Reclaim) bool { return now.Sub(r.Last) >= reclaimMemory })
	wait := firstAvoidance
	if i := slices.IndexFunc(kept, func(r Reclaim) bool { return r.InstanceType == instanceType && r.Zone == zone }); i >= 0 {
		if wait = kept[i].Until.Sub(kept[i].Last); !now.Before(kept[i].Until) {
			wait = min(2*wait, longestAvoidance)
		}
		kept = slices.Delete(kept, i, i+1)
	}
	// The list is in the order of Last, so the oldest are dropped.
	kept = append(kept, Reclaim{InstanceType: instanceType, Zone: zone, Last: now, Until: now.Add(wait)})
	m.Reclaims = kept[max(0, len(kept)-mostReclaims):]
	return m
}

package inventory

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/dovetail-autoscaler/dovetail/internal/cloud"
	"github.com/dovetail-autoscaler/dovetail/internal/cloud/catalog"
)

const (
	savedVersion    = 1
	maxUncompressed = 64 << 20
	// countsGap spaces out the writes in which only counts of free addresses or reservations differ.
	countsGap = time.Minute
)

// saved is the stored form of the last good state, before gzip. Images, groups
// and profiles are not in it, because each class's status holds them.
type saved struct {
	Version int    `json:"version"`
	Region  string `json:"region"`
	Known   State  `json:"known"`
}

// Encode returns the stored form of a state.
func (c *Cache) Encode(k State) ([]byte, error) {
	k.Instances = slices.Clone(k.Instances)
	for i := range k.Instances {
		k.Instances[i].Tags, k.Instances[i].SecurityGroups, k.Instances[i].ClientToken = nil, nil, ""
	}
	data, err := c.encoder.encode(c.region, k)
	if err == nil && len(data) > cloud.MaxStored {
		// Instances only sharpen the address counts; a launch can do without them.
		k.Instances, k.InstancesAt = nil, time.Time{}
		data, err = c.encoder.encode(c.region, k)
	}
	if err == nil && len(data) > cloud.MaxStored {
		// Without commitments a launch may cost more, but it still happens.
		k.Commitments = nil
		data, err = c.encoder.encode(c.region, k)
	}
	if err == nil && len(data) > cloud.MaxStored {
		return nil, fmt.Errorf("the state takes %d bytes, and at most %d can be stored", len(data), cloud.MaxStored)
	}
	return data, err
}

func decompress(data []byte) (saved, error) {
	var s saved
	r, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return s, err
	}
	text, err := io.ReadAll(io.LimitReader(r, maxUncompressed))
	if err != nil {
		return s, err
	}
	err = json.Unmarshal(text, &s)
	return s, err
}

// Restore takes from a saved state whatever has not been read since.
func (c *Cache) Restore(data []byte) error {
	s, err := decompress(data)
	switch {
	case s.Version != 0 && s.Version != savedVersion:
		return fmt.Errorf("the saved state has version %d, and this release reads %d", s.Version, savedVersion)
	case err != nil:
		return fmt.Errorf("the saved state is damaged: %w", err)
	case s.Region != c.region || s.Known.Cluster.Name != c.Inventory().Cluster.Name:
		return fmt.Errorf("the saved state is of cluster %q in %q", s.Known.Cluster.Name, s.Region)
	}
	c.Update(func(state *State) { state.fill(s.Known) })
	return nil
}

func (s *State) fill(old State) {
	if s.Types == nil {
		s.Types = old.Types
	}
	if s.Offerings == nil {
		s.Offerings = old.Offerings
	}
	if s.OnDemand == nil {
		s.OnDemand = old.OnDemand
	}
	if s.Spot == nil {
		s.Spot = old.Spot
	}
	if s.Subnets == nil {
		s.Subnets, s.Instances, s.InstancesAt = old.Subnets, old.Instances, old.InstancesAt
	}
	s.Commitments = mergeCommitments(s.Commitments, old.Commitments)
	s.Scoring = s.Scoring.Or(old.Scoring)
	c := &s.Cluster
	c.Endpoint = cmp.Or(c.Endpoint, old.Cluster.Endpoint)
	c.ServiceCIDR = cmp.Or(c.ServiceCIDR, old.Cluster.ServiceCIDR)
	c.Version = cmp.Or(c.Version, old.Cluster.Version)
	c.DNS = cmp.Or(c.DNS, old.Cluster.DNS)
	if old.Classes != nil {
		maps.Copy(old.Classes, s.Classes)
		s.Classes = old.Classes
	}
}

// LastSave is the state that was saved last, and when. The zero value is none.
type LastSave struct {
	State State
	At    time.Time
}

// Outdated reports whether the present state should be saved now.
func (l LastSave) Outdated(present State, now time.Time) bool {
	return !sameFacts(l.State, present) || now.Sub(l.At) >= countsGap && !sameCounts(l.State, present)
}

func sameFacts(a, b State) bool {
	sameClass := func(a, b cloud.ClassFacts) bool {
		return a.PlacementGroup == b.PlacementGroup && maps.EqualFunc(a.Reservations, b.Reservations, func(int, int) bool { return true })
	}
	return a.Cluster == b.Cluster && sameCatalog(a, b) && maps.EqualFunc(a.Classes, b.Classes, sameClass) &&
		reflect.DeepEqual(a.Commitments, b.Commitments) && reflect.DeepEqual(a.Scoring, b.Scoring) &&
		slices.EqualFunc(a.Subnets, b.Subnets, func(a, b catalog.Subnet) bool { return a.ID == b.ID })
}

func sameCounts(a, b State) bool {
	return reflect.DeepEqual(a.Classes, b.Classes) &&
		slices.EqualFunc(a.Subnets, b.Subnets, func(a, b catalog.Subnet) bool { return a.Free == b.Free && maps.Equal(a.Tags, b.Tags) })
}

package aws

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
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
	savedVersion = 1
	maxUnpacked  = 64 << 20
	storeTimeout = 10 * time.Second
	// saveGap spaces out writes; countsGap those in which only counts of free addresses or reservations differ.
	saveGap   = time.Second
	countsGap = time.Minute
)

// saved is the stored form of the last good state, before gzip. Images, groups
// and profiles are not in it, because each class's status holds them.
type saved struct {
	Version int    `json:"version"`
	Region  string `json:"region"`
	Known   known  `json:"known"`
}

func (p *Provider) pack(k known) ([]byte, error) {
	k.Instances = slices.Clone(k.Instances)
	for i := range k.Instances {
		k.Instances[i].Tags, k.Instances[i].SecurityGroups, k.Instances[i].ClientToken = nil, nil, ""
	}
	data, err := compress(saved{Version: savedVersion, Region: p.region, Known: k})
	if err == nil && len(data) > cloud.MaxStored {
		// Instances only sharpen the address counts; a launch can do without them.
		k.Instances, k.InstancesAt = nil, time.Time{}
		data, err = compress(saved{Version: savedVersion, Region: p.region, Known: k})
	}
	if err == nil && len(data) > cloud.MaxStored {
		return nil, fmt.Errorf("the state takes %d bytes, and at most %d can be stored", len(data), cloud.MaxStored)
	}
	return data, err
}

func compress(s saved) ([]byte, error) {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	err := errors.Join(json.NewEncoder(w).Encode(s), w.Close())
	return packed.Bytes(), err
}

func decompress(data []byte) (saved, error) {
	var s saved
	r, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return s, err
	}
	text, err := io.ReadAll(io.LimitReader(r, maxUnpacked))
	if err != nil {
		return s, err
	}
	err = json.Unmarshal(text, &s)
	return s, err
}

// Restore takes from an exported state whatever has not been read since.
func (p *Provider) Restore(data []byte) error {
	s, err := decompress(data)
	switch {
	case s.Version != 0 && s.Version != savedVersion:
		return fmt.Errorf("the saved state has version %d, and this release reads %d", s.Version, savedVersion)
	case err != nil:
		return fmt.Errorf("the saved state is damaged: %w", err)
	case s.Region != p.region || s.Known.Cluster.Name != p.opts.ClusterName:
		return fmt.Errorf("the saved state is of cluster %q in %q", s.Known.Cluster.Name, s.Region)
	}
	p.update(func(k *known) { k.fill(s.Known) })
	return nil
}

func (k *known) fill(old known) {
	if k.Types == nil {
		k.Types = old.Types
	}
	if k.Offerings == nil {
		k.Offerings = old.Offerings
	}
	if k.OnDemand == nil {
		k.OnDemand = old.OnDemand
	}
	if k.Spot == nil {
		k.Spot = old.Spot
	}
	if k.Subnets == nil {
		k.Subnets, k.Instances, k.InstancesAt = old.Subnets, old.Instances, old.InstancesAt
	}
	c := &k.Cluster
	c.Endpoint = cmp.Or(c.Endpoint, old.Cluster.Endpoint)
	c.ServiceCIDR = cmp.Or(c.ServiceCIDR, old.Cluster.ServiceCIDR)
	c.Version = cmp.Or(c.Version, old.Cluster.Version)
	c.DNS = cmp.Or(c.DNS, old.Cluster.DNS)
	if old.Classes != nil {
		maps.Copy(old.Classes, k.Classes)
		k.Classes = old.Classes
	}
}

// restore reports whether the store could be read.
func (p *Provider) restore(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	data, err := p.opts.Store.Load(ctx)
	if err != nil {
		p.log.V(1).Info("cannot load the saved AWS state", "error", err.Error())
		return false
	}
	if len(data) > 0 {
		if err := p.guarded(func() error { return p.Restore(data) }); err != nil {
			p.log.Error(err, "ignoring the saved AWS state")
		}
	}
	return true
}

// keepSaved stores the state whenever it has changed.
func (p *Provider) keepSaved(ctx context.Context, restored bool) {
	retry := backoff{limit: 5 * time.Minute}
	var last known
	var lastAt time.Time
	var failed error
	for sleep(ctx, p.clock, retry.after(failed, saveGap)) {
		if !p.Inventory().Ready() {
			// An incomplete state must not overwrite a complete one.
			restored = restored || p.restore(ctx)
			continue
		}
		k := p.snapshot()
		if sameFacts(last, k) && (p.clock.Since(lastAt) < countsGap || sameCounts(last, k)) {
			continue
		}
		err := p.guarded(func() error { return p.save(ctx, k) })
		if err == nil {
			last, lastAt = k, p.clock.Now()
		} else if failed == nil && ctx.Err() == nil {
			p.log.Error(err, "cannot save the AWS state; a restart during an AWS outage would launch no nodes")
		}
		failed = err
	}
}

func (p *Provider) save(ctx context.Context, k known) error {
	data, err := p.pack(k)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	return p.opts.Store.Save(ctx, data)
}

func sameFacts(a, b known) bool {
	sameClass := func(a, b cloud.ClassFacts) bool {
		return a.PlacementGroup == b.PlacementGroup && maps.EqualFunc(a.Reservations, b.Reservations, func(int, int) bool { return true })
	}
	return a.Cluster == b.Cluster && sameCatalog(a, b) && maps.EqualFunc(a.Classes, b.Classes, sameClass) &&
		slices.EqualFunc(a.Subnets, b.Subnets, func(a, b catalog.Subnet) bool { return a.ID == b.ID })
}

func sameCounts(a, b known) bool {
	return reflect.DeepEqual(a.Classes, b.Classes) &&
		slices.EqualFunc(a.Subnets, b.Subnets, func(a, b catalog.Subnet) bool { return a.Free == b.Free && maps.Equal(a.Tags, b.Tags) })
}

package provider

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/dovetail-autoscaler/dovetail/internal/cloud"
	"github.com/dovetail-autoscaler/dovetail/internal/cloud/catalog"
	"github.com/dovetail-autoscaler/dovetail/internal/cloud/inventory"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/sim/eventqueue"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/ec2"
)

func (p *Provider) followCatalog() {
	sold := p.account.Catalog()
	types, offerings := slices.Clone(sold.Types), make(map[string][]string, len(sold.Types))
	for i := range types {
		offerings[types[i].Name], types[i].Zones = types[i].Zones, nil
	}
	p.follow(cloud.SourceInstanceTypes, "ec2:DescribeInstanceTypes", inventory.CatalogPeriod, func(s *inventory.State) { s.Types = types })
	p.follow(cloud.SourceOfferings, "ec2:DescribeInstanceTypeOfferings", inventory.CatalogPeriod, func(s *inventory.State) { s.Offerings = offerings })
	p.follow(cloud.SourceOnDemandPrices, "pricing:GetProducts", inventory.CatalogPeriod, func(s *inventory.State) { s.OnDemand = sold.OnDemand })
	p.follow(cloud.SourceSpotPrices, "ec2:DescribeSpotPriceHistory", inventory.SpotPricePeriod, func(s *inventory.State) { s.Spot = p.account.SpotPrices() })
}

// follow reads a source now, and then every period.
func (p *Provider) follow(source cloud.Source, action string, period time.Duration, read func(*inventory.State)) {
	retry := inventory.Retry{Limit: inventory.LongestRetry}
	refresh := func() time.Duration {
		err := p.call(action)
		if err == nil {
			p.Update(read)
		}
		p.Record(source, err)
		p.noteSave()
		return retry.After(err, period)
	}
	p.repeat(refresh(), refresh)
}

// A subnetSchedule times the reads of instances and subnets.
type subnetSchedule struct {
	timer *eventqueue.Timer
	retry inventory.Retry
	// last is the time of the latest read. Until busyUntil, reads are more frequent.
	last, busyUntil time.Time
}

func (p *Provider) followSubnets() {
	s := &p.subnets
	s.retry.Limit = inventory.LongestRetry
	refresh := func() {
		if !p.running {
			return
		}
		s.last = p.clock.Now()
		period := p.opts.SubnetRefresh
		if s.last.Before(s.busyUntil) {
			period = min(period, inventory.BusySubnetPeriod)
		}
		s.timer.In(max(s.retry.After(p.readSubnets(), period), inventory.SubnetGap))
		p.noteSave()
	}
	s.timer = p.clock.NewTimer(refresh)
	refresh()
}

// RefreshSubnets asks for instances and subnets to be read again soon.
func (p *Provider) RefreshSubnets() {
	if s := &p.subnets; p.running && s.timer != nil {
		s.busyUntil = p.clock.Now().Add(inventory.BusySubnetsFor)
		s.timer.In(max(0, inventory.SubnetGap-p.clock.Since(s.last)))
	}
}

// readSubnets publishes instances and subnets together, and instances only with subnets.
func (p *Provider) readSubnets() error {
	now := p.clock.Now()
	instances, instancesErr := p.list(p.owned)
	subnetsErr := p.call(describeSubnets)
	if subnetsErr == nil {
		var subnets []catalog.Subnet
		for _, s := range p.account.Subnets() {
			subnets = append(subnets, catalog.Subnet{
				ID: s.ID, VPC: s.VPC, Zone: s.Zone, ZoneID: ec2.ZoneID(s.Zone), CIDR: s.CIDR, Tags: s.Tags, Free: s.ReportedFree, ReadAt: now,
			})
		}
		slices.SortFunc(subnets, func(a, b catalog.Subnet) int { return cmp.Compare(a.ID, b.ID) })
		p.Update(func(s *inventory.State) {
			if s.Subnets = subnets; instancesErr == nil {
				s.Instances, s.InstancesAt, s.Aborted = instances, now, p.aborted()
			}
		})
	}
	p.Record(cloud.SourceInstances, instancesErr)
	p.Record(cloud.SourceSubnets, subnetsErr)
	return errors.Join(instancesErr, subnetsErr)
}

// restore passes over a store that cannot be read, as package aws does.
func (p *Provider) restore() {
	if p.opts.Store == nil {
		return
	}
	if data, err := p.opts.Store.Load(context.Background()); err == nil && len(data) > 0 && p.Restore(data) == nil {
		p.saved = inventory.LastSave{State: p.State(), At: p.clock.Now()}
	}
}

// noteSave keeps the state if package aws would save it now, and writes it if it is the first.
func (p *Provider) noteSave() {
	if p.opts.Store == nil || !p.Inventory().Ready() {
		return
	}
	if state, now := p.State(), p.clock.Now(); p.saved.Outdated(state, now) {
		first := p.saved.State.Types == nil
		if p.saved = (inventory.LastSave{State: state, At: now}); first {
			p.save()
		}
	}
}

// save leaves the store as it was if the write fails, as when a process ends before its retry.
func (p *Provider) save() {
	if p.saved.State.Types == nil {
		return
	}
	if data, err := p.Encode(p.saved.State); err == nil {
		_ = p.opts.Store.Save(context.Background(), data)
	}
}

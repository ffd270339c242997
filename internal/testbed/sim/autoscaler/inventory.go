package autoscaler

import (
	"cmp"
	"slices"
	"time"

	awsv1 "github.com/dovetail-autoscaler/dovetail/api/aws/v1"
	"github.com/dovetail-autoscaler/dovetail/internal/cloud"
	"github.com/dovetail-autoscaler/dovetail/internal/cloud/catalog"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/interval"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/scenario"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/sim/eventqueue"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/ec2"
)

const kubernetesVersion = "1.34"

// A source is one read from AWS that is repeated in the background.
type source struct {
	name   cloud.Source
	action string
	period time.Duration
	read   func()
	alarm  *eventqueue.Timer
}

func (a *Autoscaler) followSources() {
	a.inventory.Cluster = cloud.Cluster{
		Name: scenario.ClusterName, Endpoint: "https://simulated.invalid", CABundle: "c2ltdWxhdGVk", ServiceCIDR: "10.100.0.0/16", Version: kubernetesVersion,
	}
	a.counts = &source{name: cloud.SourceSubnets, action: "ec2:DescribeSubnets", period: a.Settings.SubnetRefresh, read: a.readCounts}
	// Only spot prices change, so the other parts of the catalogue can only go stale.
	a.sources = []*source{
		{name: cloud.SourceInstanceTypes, action: "ec2:DescribeInstanceTypes", period: interval.Catalog, read: func() {}},
		{name: cloud.SourceSpotPrices, action: "ec2:DescribeSpotPriceHistory", period: interval.SpotPrices, read: a.readPrices},
		a.counts,
	}
	for _, s := range a.sources {
		s.alarm = a.Clock.NewTimer(func() { a.refresh(s) })
		a.refresh(s)
	}
}

func (a *Autoscaler) refresh(s *source) {
	if a.down() {
		return
	}
	if a.try(s.name, s.action) {
		s.read()
		s.alarm.In(s.period)
	} else {
		s.alarm.In(interval.LongestRetry)
	}
	a.Store.SetInventory(new(a.inventory))
	a.poke()
}

// try reports whether a source can be read, and keeps its staleness up to date.
func (a *Autoscaler) try(name cloud.Source, action string) bool {
	failure := a.failure(action)
	isIt := func(s cloud.Staleness) bool { return s.Source == name }
	switch known := slices.ContainsFunc(a.inventory.Stale, isIt); {
	case failure == nil && known:
		a.inventory.Stale = slices.DeleteFunc(slices.Clone(a.inventory.Stale), isIt)
		if len(a.inventory.Stale) == 0 {
			a.Cluster.Record(&awsv1.EC2NodeClass{}, awsv1.KindEC2NodeClass, "AWSDataFresh", "Every read from AWS works again")
		}
	case failure != nil && !known:
		stale := cloud.Failed(name, failure, a.Clock.Now())
		stale.Instead = cloud.LastGood
		a.inventory.Stale = append(slices.Clip(a.inventory.Stale), stale)
		a.Cluster.Record(&awsv1.EC2NodeClass{}, awsv1.KindEC2NodeClass, "AWSDataStale", stale.String())
	}
	return failure == nil
}

// AddOutage makes calls to AWS fail, and returns what ends that.
func (a *Autoscaler) AddOutage(outage *scenario.Outage) (end func()) {
	a.outages = append(a.outages, outage)
	return func() { a.outages = slices.DeleteFunc(a.outages, func(o *scenario.Outage) bool { return o == outage }) }
}

// failure returns the error that a call would meet now, or nil.
func (a *Autoscaler) failure(action string) *cloud.CallError {
	for _, outage := range a.outages {
		if !outage.Calls.Allow(action) {
			continue
		}
		codes := map[scenario.CallError]string{scenario.Denied: "UnauthorizedOperation", scenario.Throttled: "RequestLimitExceeded"}
		return &cloud.CallError{Action: action, Code: cmp.Or(codes[outage.Error], ec2.CodeInternal), Denied: outage.Error == scenario.Denied}
	}
	return nil
}

// Reprice tells that the next read of spot prices will find a change.
func (a *Autoscaler) Reprice() { a.pricesRead = false }

func (a *Autoscaler) readPrices() {
	if a.pricesRead {
		return
	}
	priced := *a.Account.Catalog()
	priced.Spot = make(map[string]map[string]float64, len(priced.Types))
	for i := range priced.Types {
		if t := &priced.Types[i]; t.Spot && priced.OnDemand[t.Name] > 0 {
			priced.Spot[t.Name] = make(map[string]float64, len(t.Zones))
			for _, zone := range t.Zones {
				priced.Spot[t.Name][zone] = a.Account.Price(t.Name, zone, ec2.Spot)
			}
		}
	}
	a.inventory.Catalog, a.pricesRead = &priced, true
}

func (a *Autoscaler) recount() {
	a.busyUntil = a.Clock.Now().Add(interval.BusySubnetsFor)
	a.counts.alarm.In(interval.SubnetGap)
}

// readCounts reads instances and then subnets.
func (a *Autoscaler) readCounts() {
	now := a.Clock.Now()
	if now.Before(a.busyUntil) {
		a.counts.alarm.In(interval.BusySubnets)
	}
	if a.try(cloud.SourceInstances, "ec2:DescribeInstances") {
		a.inventory.Instances, a.inventory.InstancesAt = []cloud.Instance{}, now
		for _, instance := range a.Account.Instances() {
			a.inventory.Instances = append(a.inventory.Instances, describe(instance))
		}
		slices.SortFunc(a.inventory.Instances, func(x, y cloud.Instance) int { return cmp.Compare(x.ID, y.ID) })
		a.readAborted()
	}
	a.inventory.Subnets = nil
	for _, s := range a.Account.Subnets() {
		a.inventory.Subnets = append(a.inventory.Subnets, catalog.Subnet{
			ID: s.ID, VPC: s.VPC, Zone: s.Zone, ZoneID: ec2.ZoneID(s.Zone), CIDR: s.CIDR, Tags: s.Tags, Free: s.ReportedFree, ReadAt: now,
		})
	}
	slices.SortFunc(a.inventory.Subnets, func(x, y catalog.Subnet) int { return cmp.Compare(x.ID, y.ID) })
}

func (a *Autoscaler) readAborted() {
	for _, instance := range a.Account.Aborted()[len(a.inventory.Aborted):] {
		a.inventory.Aborted = append(slices.Clip(a.inventory.Aborted), describe(instance))
		a.classes.In(0)
		a.Check(instance.ID)
	}
}

// describe returns what DescribeInstances tells of an instance.
func describe(in ec2.Instance) cloud.Instance {
	out := cloud.Instance{
		ID: in.ID, Type: in.Type.Name, Zone: in.Zone, Subnet: in.Subnet, CapacityType: in.CapacityType,
		ImageID: in.Image.ID, State: in.State, LaunchTime: in.LaunchTime, Tags: in.Tags,
	}
	if reason := in.StateReason; reason != nil {
		out.StateCode, out.StateMessage = reason.Code, reason.Error()
	}
	for _, eni := range in.Interfaces {
		if eni.Kind != ec2.KindBranch {
			out.Allocations = append(out.Allocations, model.AddressAllocation{Subnet: eni.Subnet, Interfaces: 1, Secondary: len(eni.Secondary), Prefixes: len(eni.Prefixes)})
		}
	}
	return out
}

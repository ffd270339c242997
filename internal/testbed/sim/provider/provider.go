// Package provider stands in for package aws in the simulator. It implements the
// interfaces of package cloud by calling an in-memory account directly.
//
// Calls take no time, and background reads are events of the simulator's queue.
// What needs no SDK is shared with package aws: the inventory and its stored form,
// requests, user data, and the reading of errors and messages. Rate limits, lagging
// reads and the optional calls about addresses are not modelled.
// Nothing here is safe for concurrent use.
package provider

import (
	"cmp"
	"time"

	"github.com/go-logr/logr"

	"github.com/dovetail-autoscaler/dovetail/internal/cloud"
	"github.com/dovetail-autoscaler/dovetail/internal/cloud/fleet"
	"github.com/dovetail-autoscaler/dovetail/internal/cloud/inventory"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/scenario"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/sim/eventqueue"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/ec2"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/profile"
)

// cluster is what the simulated cluster's nodes need in order to join.
var cluster = cloud.Cluster{
	Name: scenario.ClusterName, Endpoint: "https://simulated.invalid", CABundle: "c2ltdWxhdGVk", ServiceCIDR: "10.100.0.0/16", Version: "1.34",
}

// Options configures a [Provider]. Only Clock and Account are required.
type Options struct {
	Clock   *eventqueue.Queue
	Account *ec2.Account
	Outages *Outages
	// Store holds the saved inventory. Encoding one is slow, so it is written only
	// when first complete and by [Provider.Stop].
	Store cloud.Store
	// SubnetRefresh is how often an idle cluster's subnets are read. Zero means a minute.
	SubnetRefresh time.Duration
	// ReservedCapacity is the feature gate of that name.
	ReservedCapacity, DisableDryRun bool
	// Scoring is what EKS reports of the scheduler, or nil.
	Scoring *profile.ScoringStrategy
	// Launched is called once for each new instance, before Launch returns.
	Launched func(ec2.Instance)
	// Terminated is called when Terminate makes an instance start to shut down.
	Terminated func(id string)
}

// A Provider is one controller process's access to the account. It sees only the
// instances that have the tags of [fleet.OwnedSelector], except by their ID.
type Provider struct {
	*inventory.Cache
	opts    Options
	clock   *eventqueue.Queue
	account *ec2.Account
	running bool

	subnets subnetSchedule
	// saved is what package aws would have saved last.
	saved inventory.LastSave
	sends *fleet.Sends
	// owned selects the cluster's instances and launch templates.
	owned ec2.Tags
	// templates holds when each launch template was last used.
	templates map[string]time.Time
	// parameters holds what each of an alias's SSM parameters gave.
	parameters map[string]parameter
}

var (
	_ cloud.InstanceProvider = (*Provider)(nil)
	_ cloud.InventoryCache   = (*Provider)(nil)
	_ cloud.Classes          = (*Provider)(nil)
	_ cloud.Interruptions    = (*Provider)(nil)
)

// New returns a provider whose inventory is empty until [Provider.Start].
func New(opts Options) *Provider {
	opts.Outages, opts.SubnetRefresh = cmp.Or(opts.Outages, &Outages{}), cmp.Or(opts.SubnetRefresh, time.Minute)
	return &Provider{
		Cache: inventory.New(opts.Account.Region(), cluster, opts.Clock, logr.Discard()),
		opts:  opts, clock: opts.Clock, account: opts.Account,
		sends: fleet.NewSends(opts.Clock), owned: fleet.OwnedSelector(cluster.Name),
		templates: map[string]time.Time{}, parameters: map[string]parameter{},
	}
}

// Start restores the saved inventory, reads every source, and keeps reading them. Call it once.
func (p *Provider) Start() {
	p.running = true
	p.restore()
	pricesCame := p.AwaitPrices()
	p.followScoring()
	p.followCatalog()
	p.followSubnets()
	p.followCommitments()
	pricesCame()
	p.noteSave()
	p.repeat(fleet.TemplateLife, func() time.Duration {
		// A failure is made good by the next pass.
		_ = p.deleteTemplates(p.owned, func(name string) bool { return p.clock.Since(p.templates[name]) >= fleet.TemplateLife })
		return fleet.TemplateLife
	})
}

// Stop ends the background reads, and leaves in the store what package aws would
// have saved by now. The store must still accept writes.
func (p *Provider) Stop() {
	if p.running {
		p.running = false
		p.save()
	}
}

// repeat runs a task after a delay, and again after each delay that it returns, until Stop.
func (p *Provider) repeat(delay time.Duration, task func() time.Duration) {
	p.clock.After(delay, func() {
		if p.running {
			p.repeat(task(), task)
		}
	})
}

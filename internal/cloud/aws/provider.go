// Package aws implements package cloud with the AWS SDK, which nothing else imports.
//
// Reads happen in the background, and an answer replaces the last good one only
// if it is whole and plausible. That state is saved in a [cloud.Store], and a
// launch makes no Describe call, so a controller that starts while EC2's reads
// are down still launches nodes.
//
// Every call has a deadline, and a failed one is a [*cloud.CallError]. No action
// is needed that Karpenter's standard IAM policy does not grant: those that count
// free prefixes and read commitments are optional.
package aws

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/singleflight"
	"k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/utils/clock"

	"github.com/dovetail-autoscaler/dovetail/internal/cloud"
	"github.com/dovetail-autoscaler/dovetail/internal/cloud/fleet"
	"github.com/dovetail-autoscaler/dovetail/internal/cloud/inventory"
)

// Options configures a [Provider]. Only ClusterName and Kubernetes are required.
type Options struct {
	ClusterName string
	// Region, if set, overrides that of the SDK's configuration.
	Region string
	// ClusterEndpoint is the API server's address for nodes. Empty asks EKS.
	ClusterEndpoint string
	// ClusterCABundle is base64 of the cluster's CA certificates in PEM.
	ClusterCABundle string
	// EKSControlPlane takes the Kubernetes version from EKS, not the API server.
	EKSControlPlane bool
	// SkipScoring keeps [Provider.Start] from asking EKS for the scheduler's scoring strategy.
	SkipScoring bool
	// IsolatedVPC leaves out the calls that have no private endpoint.
	IsolatedVPC bool
	// InterruptionQueue is the name of an SQS queue.
	InterruptionQueue string
	DisableDryRun     bool
	// ReservedCapacity is the feature gate of that name.
	ReservedCapacity bool
	// ReadOnly keeps [Provider.Start] from saving its state and deleting templates.
	ReadOnly bool
	// Leading, if set, is asked just before an instance is launched or ended,
	// since a throttled call may wait for its turn for longer than a lease lasts.
	Leading func() error
	// Recover, if set, calls the work of the provider's own goroutines, and returns
	// false if it panicked. The work then counts as failed, and is tried again.
	Recover func(work func()) (finished bool)
	// SubnetRefresh is how often an idle cluster's subnets are read. Zero means a minute.
	SubnetRefresh time.Duration
	// RegionTimeout is how long the instance metadata service is given to name the
	// region, if none is configured. Zero means 10 seconds.
	RegionTimeout time.Duration

	Kubernetes KubernetesFacts
	Store      cloud.Store
	Metrics    prometheus.Registerer
	Clock      clock.Clock
	Log        logr.Logger
}

// KubernetesFacts asks the API server about the cluster.
type KubernetesFacts struct {
	// Version returns the server's version, such as v1.34.3 or 1.34.
	Version func(context.Context) (string, error)
	// DNS returns the kube-dns Service's address, or "" if there is no such Service.
	DNS func(context.Context) (string, error)
}

// A Provider is the cluster's access to AWS. It is safe for concurrent use.
type Provider struct {
	opts Options
	api  *clients
	*inventory.Cache
	region string
	clock  clock.Clock
	log    logr.Logger

	// templates holds the names of the launch templates that were lately used.
	templates *cache.Expiring
	creating  singleflight.Group
	sends     *fleet.Sends
	// parameters holds the image that each of an alias's parameters names.
	parameters *cache.Expiring
	// profiles holds the names of the instance profiles that were lately handed out.
	profiles   *cache.Expiring
	profilesMu sync.Mutex

	// zones holds the zones of the instances that were lately launched here.
	zones        *cache.Expiring
	lookups      batcher[cloud.Instance]
	terminations batcher[struct{}]

	// wantServiceCIDR is set once a class needs what only EKS can tell.
	wantServiceCIDR atomic.Bool
	eksAnswered     atomic.Bool
	clusterMu       sync.Mutex
	clusterARN      atomic.Pointer[string]
	queueURL        atomic.Pointer[string]
	// subnetsWanted holds a pending call of RefreshSubnets.
	subnetsWanted chan struct{}
}

var (
	_ cloud.InstanceProvider = (*Provider)(nil)
	_ cloud.InventoryCache   = (*Provider)(nil)
	_ cloud.Classes          = (*Provider)(nil)
	_ cloud.Interruptions    = (*Provider)(nil)
)

// New makes a provider from the SDK's standard configuration. It calls no AWS
// API, so it works during an outage; at most it asks the instance for its region.
// The inventory is empty until [Provider.Start].
func New(ctx context.Context, opts Options) (*Provider, error) {
	if opts.ClusterName == "" {
		return nil, errors.New("the cluster's name is not set")
	}
	if opts.Kubernetes.Version == nil || opts.Kubernetes.DNS == nil {
		return nil, errors.New("the sources of the cluster's version and DNS address are not set")
	}
	if opts.Clock == nil {
		opts.Clock = clock.RealClock{}
	}
	if opts.SubnetRefresh <= 0 {
		opts.SubnetRefresh = time.Minute
	}
	api, err := newClients(ctx, opts)
	if err != nil {
		return nil, err
	}
	api.leading = opts.Leading
	cluster := cloud.Cluster{Name: opts.ClusterName, Endpoint: opts.ClusterEndpoint, CABundle: opts.ClusterCABundle}
	p := &Provider{
		opts: opts, api: api, region: api.region, clock: opts.Clock, log: opts.Log,
		Cache: inventory.New(api.region, cluster, opts.Clock, opts.Log), subnetsWanted: make(chan struct{}, 1),
		templates: cache.NewExpiringWithClock(opts.Clock), sends: fleet.NewSends(opts.Clock), zones: cache.NewExpiringWithClock(opts.Clock),
		parameters: cache.NewExpiringWithClock(opts.Clock), profiles: cache.NewExpiringWithClock(opts.Clock),
	}
	p.lookups.send, p.lookups.zoneOf = guardedSend(p, p.describeByID), p.zoneOf
	p.terminations.send, p.terminations.zoneOf = guardedSend(p, p.terminateByID), p.zoneOf
	p.lookups.size, p.lookups.wait = api.metrics.ofBatcher("describe_instances")
	p.terminations.size, p.terminations.wait = api.metrics.ofBatcher("terminate_instances")
	if opts.Metrics != nil {
		if err := p.registerMetrics(opts.Metrics); err != nil {
			return nil, fmt.Errorf("registering the AWS metrics: %w", err)
		}
	}
	return p, nil
}

// Region returns the region that the provider works in.
func (p *Provider) Region() string { return p.api.region }

// NeedLeaderElection tells a controller manager to start the provider only on
// the leader, since it saves its state and deletes unused launch templates.
func (p *Provider) NeedLeaderElection() bool { return true }

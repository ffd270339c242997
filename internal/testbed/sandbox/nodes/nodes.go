// Package nodes brings an emulated account's instances to life in a real
// cluster. For each it plays the kubelet, the CNI, the device plugins and the
// cloud controller manager. No container runs.
//
// A machine learns what it is from its user data alone, never from the
// controller's forecast. It costs a few API writes to join, one a minute
// after that, and one for each pod that starts or ends. A failed write is
// tried again, so machines ride out a restart of the API server.
package nodes

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/dovetail-autoscaler/dovetail/internal/testbed/sandbox/cluster"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/scenario"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/scenario/stage"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/ec2"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/ipamd"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/kubelet"
)

// tick is how often each machine compares its cached objects with what it wants.
const tick = 200 * time.Millisecond

// Options configure a [Fleet].
type Options struct {
	Account *ec2.Account
	Cluster *cluster.Cluster
	// Identity is what user data must name for a machine to join.
	Identity  kubelet.Cluster
	Behaviour scenario.Nodes
	// KubeletVersion is what nodes report, such as v1.34.3.
	KubeletVersion string
	// Log gets failed writes.
	Log *slog.Logger
	// Refused is told why an instance's user data keeps it from joining.
	Refused func(instanceID string, cause error)
}

// A Fleet runs every instance of an account. It is safe for concurrent use.
type Fleet struct {
	Options
	timing ipamd.Timing

	mu          sync.Mutex
	failedZones map[string]bool
	stuck       map[types.UID]bool
}

// New returns a fleet that is not yet running.
func New(opts Options) *Fleet {
	return &Fleet{
		Options: opts, timing: ipamd.ScaledTiming(opts.Behaviour.CNITimeFactor),
		failedZones: map[string]bool{}, stuck: map[types.UID]bool{},
	}
}

// Run starts a machine for each instance that appears, until ctx ends.
func (f *Fleet) Run(ctx context.Context) {
	var machines sync.WaitGroup
	defer machines.Wait()
	started, faults := map[string]bool{}, stage.NewNodeFaults(f.Behaviour.Faults)
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		for _, instance := range f.Account.Instances() {
			if started[instance.ID] {
				continue
			}
			started[instance.ID] = true
			m := &machine{Fleet: f, instance: instance, never: faults.Of(instance), pods: map[types.UID]*podState{}}
			machines.Go(func() { m.run(ctx) })
		}
	}, tick)
}

// SetZoneFailed cuts a zone's machines off from the cluster, or reconnects them.
func (f *Fleet) SetZoneFailed(zone string, failed bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.failedZones[zone] = failed
}

func (f *Fleet) zoneFailed(zone string) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.failedZones[zone]
}

// Stuck reports whether a pod lacks an address that its node is not about to get.
func (f *Fleet) Stuck(pod types.UID) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.stuck[pod]
}

func (f *Fleet) setStuck(pod types.UID, stuck bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if stuck {
		f.stuck[pod] = true
	} else {
		delete(f.stuck, pod)
	}
}

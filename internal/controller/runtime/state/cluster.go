// Package state is the reconcilers' view of the cluster, and their way to change it.
//
// A [Cluster] keeps a snapshot store up to date. Writes made through it enter
// the store at once, so that no decision overlooks our own last action. Its
// cached reader lags as any informer does: [Cluster.Edit] guards against that,
// and Cluster.Live reads from the API server where nothing less will do.
package state

import (
	"cmp"
	"maps"
	"sync"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	awsv1 "github.com/dovetail-autoscaler/dovetail/api/aws/v1"
	karpv1 "github.com/dovetail-autoscaler/dovetail/api/karpenter/v1"
	"github.com/dovetail-autoscaler/dovetail/internal/cloud"
	"github.com/dovetail-autoscaler/dovetail/internal/cluster/snapshot"
	"github.com/dovetail-autoscaler/dovetail/internal/controller/runtime/loop"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

// An API is the way to one Kubernetes API server, real or simulated.
type API struct {
	// Cached reads from the informers, which have the [Indexes], and Live from the API server.
	Cached, Live client.Reader
	Writer       Writer
	// Serial makes a pass's calls one after another, so that a run can be repeated.
	Serial bool
}

// Group returns a group that makes up to limit calls at once.
func (a API) Group(limit int) *loop.Group { return loop.NewGroup(limit, a.Serial) }

// A Cluster is safe for concurrent use once the runner has started.
type Cluster struct {
	API

	store *snapshot.Store
	clock clock.PassiveClock

	hooksMu                      sync.RWMutex
	podHooks                     []func(PodChange)
	subscribers, editSubscribers loop.Subscribers

	// launching lets one loop at a time spend a pool's limits.
	launching sync.Mutex
	// mayLackNodeClaims is set while NodeClaims may exist that the store lacks.
	mayLackNodeClaims bool

	synced                     atomic.Bool
	releaseSync, releaseMemory func()
}

// New returns a cluster that holds the runner until [Cluster.MarkSynced] and
// [Cluster.SetMemory] have been called, and the inventory has loaded or failed to. The
// caller passes it every change to an object of the [Kinds].
func New(runner loop.Runner, api API, store *snapshot.Store, inventory cloud.InventoryCache, clk clock.PassiveClock) *Cluster {
	c := &Cluster{
		API: api, store: store, clock: clk, mayLackNodeClaims: true,
		releaseSync: runner.Hold(), releaseMemory: runner.Hold(),
	}
	// To the planner, data that has yet to arrive would look like an outage, for which it cancels operations.
	// Drains wait too, since they count on plans for their pods.
	releaseInventory := runner.Hold()
	// At once, so that a launch never finds the store behind the inventory.
	readInventory := func() {
		latest := inventory.Inventory()
		if store.SetInventory(latest); !latest.Loading() {
			releaseInventory()
		}
		c.subscribers.Notify()
	}
	readInventory()
	inventory.OnChange(readInventory)
	return c
}

// Apply puts what an informer saw into later snapshots.
func (c *Cluster) Apply(change loop.Change) {
	defer c.subscribers.Notify()
	old, _ := change.Old.(*corev1.Pod)
	if pod, _ := change.New.(*corev1.Pod); old != nil || pod != nil {
		c.callPodHooks(PodChange{Old: old, New: pod, Initial: change.Initial})
	}
	if change.New == nil {
		c.store.Delete(change.Old)
	} else {
		c.store.Set(change.New)
	}
	switch change.New.(type) {
	case *karpv1.NodePool, *awsv1.EC2NodeClass:
		if old := change.Old; old != nil && (old.GetGeneration() != change.New.GetGeneration() || !maps.Equal(old.GetAnnotations(), change.New.GetAnnotations())) {
			c.editSubscribers.Notify()
		}
	}
}

func (c *Cluster) callPodHooks(change PodChange) {
	c.hooksMu.RLock()
	defer c.hooksMu.RUnlock()
	for _, hook := range c.podHooks {
		hook(change)
	}
}

// MarkSynced tells that every object has been applied at least once.
func (c *Cluster) MarkSynced() {
	c.synced.Store(true)
	c.releaseSync()
}

// Synced reports whether [Cluster.MarkSynced] has been called.
func (c *Cluster) Synced() bool { return c.synced.Load() }

// SetMemory puts the planner's history into later snapshots.
func (c *Cluster) SetMemory(memory model.Memory) {
	c.store.SetMemory(memory)
	c.releaseMemory()
	c.subscribers.Notify()
}

// SetBufferPods puts the CapacityBuffers' pods into later snapshots.
func (c *Cluster) SetBufferPods(pods []*model.Pod) {
	c.store.SetBufferPods(pods)
	c.subscribers.Notify()
}

// Snapshot returns the cluster as it stands, and a generation that stays the
// same for as long as nothing but the time does.
func (c *Cluster) Snapshot() (*model.Snapshot, uint64) { return c.store.Versioned(c.clock.Now()) }

// Generation returns the generation of [Cluster.Snapshot], more cheaply.
func (c *Cluster) Generation() uint64 { return c.store.Generation() }

// ClaimedNode is [snapshot.Store.ClaimedNode].
func (c *Cluster) ClaimedNode(claim string) *model.Node { return c.store.ClaimedNode(claim) }

// OpeningNodes is [snapshot.Store.OpeningNodes].
func (c *Cluster) OpeningNodes() []*model.Node { return c.store.OpeningNodes() }

// OnChange has changed called when the generation may have changed. It must not block.
func (c *Cluster) OnChange(changed func()) { c.subscribers.Add(changed) }

// OnEdit has edited called when a NodePool or an EC2NodeClass has a new spec, or new annotations,
// which hold settings and hashes. It must not block.
func (c *Cluster) OnEdit(edited func()) { c.editSubscribers.Add(edited) }

// A PodChange is a [loop.Change] to a pod.
type PodChange struct {
	Old, New *corev1.Pod
	Initial  bool
}

// Pod returns the latest state that was seen.
func (c PodChange) Pod() *corev1.Pod { return cmp.Or(c.New, c.Old) }

// OnPod calls hook for each later change to a pod, one at a time, and before any snapshot shows it.
// It must not block.
func (c *Cluster) OnPod(hook func(PodChange)) {
	c.hooksMu.Lock()
	defer c.hooksMu.Unlock()
	c.podHooks = append(c.podHooks, hook)
}

// PublishedDevices returns what a Node's DRA drivers have published.
func (c *Cluster) PublishedDevices(node string) snapshot.PublishedDevices {
	return c.store.PublishedDevices(node)
}

// Commitments returns the state of the users' file of commitments.
func (c *Cluster) Commitments() snapshot.Commitments { return c.store.Commitments() }

// OverlayFault returns why a NodeOverlay is not applied, or nil if it is. known
// is false while that cannot be told yet.
func (c *Cluster) OverlayFault(name string) (fault *model.Cause, known bool) {
	return c.store.OverlayFault(name)
}

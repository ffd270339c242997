// Package state is the reconcilers' view of the cluster, and their way to change it.
//
// A [Cluster] feeds informers into a snapshot store. Writes made through it
// enter the store at once, so that no decision overlooks our own last action.
// Its cached client lags as any informer does: [Cluster.Edit] guards against
// that, and Cluster.Live reads from the API server where nothing less will do.
package state

import (
	"context"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/dovetail-autoscaler/dovetail/internal/cloud"
	"github.com/dovetail-autoscaler/dovetail/internal/cluster/snapshot"
	"github.com/dovetail-autoscaler/dovetail/internal/controller/runtime/loop"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

// A Cluster is safe for concurrent use once the manager has started.
type Cluster struct {
	// Cached reads from the informers, and Live from the API server.
	Cached, Live client.Reader

	writer client.Client
	store  *snapshot.Store
	stock  cloud.InventoryCache
	loops  *loop.Supervisor
	clock  clock.Clock

	handlers    []toolscache.ResourceEventHandlerRegistration
	aside       sideWatches
	podHooks    []func(old, pod *corev1.Pod)
	subscribers []chan struct{}

	// launching lets one loop at a time spend a pool's limits.
	launching sync.Mutex
	// unsure is set while claims may exist that the store lacks.
	unsure bool

	synced chan struct{}
	// holds close as each thing that decisions need becomes known.
	holds      []chan struct{}
	remembered func()
}

// New sets up informers for the [Kinds] whose resource is not in unreadable.
func New(ctx context.Context, mgr manager.Manager, store *snapshot.Store, stock cloud.InventoryCache, loops *loop.Supervisor, clk clock.Clock, unreadable []string) (*Cluster, error) {
	c := &Cluster{
		Cached: mgr.GetClient(), Live: mgr.GetAPIReader(), writer: mgr.GetClient(),
		store: store, stock: stock, loops: loops, clock: clk, unsure: true,
		synced: make(chan struct{}),
	}
	c.holds = append(c.holds, c.synced)
	c.remembered = c.HoldDecisions()
	if err := c.watch(ctx, mgr.GetCache(), unreadable); err != nil {
		return nil, err
	}
	if err := addIndexes(ctx, mgr.GetFieldIndexer()); err != nil {
		return nil, err
	}
	return c, mgr.Add(c)
}

// NeedLeaderElection is false, so that a standby is ready to take over.
func (*Cluster) NeedLeaderElection() bool { return false }

// Start waits for the handlers to sync, then follows the inventory until ctx ends.
func (c *Cluster) Start(ctx context.Context) error {
	restocked := make(chan struct{}, 1)
	c.stock.OnChange(func() {
		select {
		case restocked <- struct{}{}:
		default:
		}
	})
	for _, handler := range c.handlers {
		if !toolscache.WaitForCacheSync(ctx.Done(), handler.HasSynced) {
			return nil
		}
	}
	// Which ConfigMaps to read is known only once the DaemonSets are.
	if settled, err := c.startSideWatches(ctx); err != nil || !toolscache.WaitForCacheSync(ctx.Done(), settled...) {
		return err
	}
	c.restock()
	close(c.synced)
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-restocked:
			c.restock()
		case <-c.aside.changed:
			if _, err := c.startSideWatches(ctx); err != nil {
				return err
			}
		}
	}
}

func (c *Cluster) restock() {
	c.feed(func() { c.store.SetInventory(c.stock.Inventory()) })
}

// feed puts news into the store. An object that makes the store panic must not
// end every replica: it is read again when it next changes.
func (c *Cluster) feed(update func()) {
	c.loops.Do("watch", update)
	c.notify()
}

// Synced reports whether every object has been seen at least once.
func (c *Cluster) Synced() bool {
	select {
	case <-c.synced:
		return true
	default:
		return false
	}
}

// HoldDecisions makes [Cluster.Wait] block until release is first called. Call
// it before the manager starts.
func (c *Cluster) HoldDecisions() (release func()) {
	hold := make(chan struct{})
	c.holds = append(c.holds, hold)
	return sync.OnceFunc(func() { close(hold) })
}

// Wait blocks until decisions may be made: the handlers have synced, the memory
// has been set and no hold is left. It returns false if ctx ends first.
func (c *Cluster) Wait(ctx context.Context) bool {
	for _, done := range c.holds {
		select {
		case <-done:
		case <-ctx.Done():
			return false
		}
	}
	return true
}

// SetMemory puts the planner's history into later snapshots.
func (c *Cluster) SetMemory(memory model.Memory) {
	c.store.SetMemory(memory)
	c.remembered()
	c.notify()
}

// SetBufferPods puts the CapacityBuffers' pods into later snapshots.
func (c *Cluster) SetBufferPods(pods []*model.Pod) {
	c.store.SetBufferPods(pods)
	c.notify()
}

// Snapshot returns the cluster as it stands, and a generation that stays the
// same for as long as nothing but the time does.
func (c *Cluster) Snapshot() (*model.Snapshot, uint64) { return c.store.Versioned(c.clock.Now()) }

// Generation returns the generation of [Cluster.Snapshot], more cheaply.
func (c *Cluster) Generation() uint64 { return c.store.Generation() }

// Subscribe returns a channel that receives when the generation may have
// changed. Signals coalesce. Call it before the manager starts.
func (c *Cluster) Subscribe() <-chan struct{} {
	changed := make(chan struct{}, 1)
	c.subscribers = append(c.subscribers, changed)
	return changed
}

// OnPod calls hook for each new or changed pod, before any snapshot shows it.
// For a new pod, old is nil. Call it before the manager starts.
func (c *Cluster) OnPod(hook func(old, pod *corev1.Pod)) { c.podHooks = append(c.podHooks, hook) }

func (c *Cluster) notify() {
	for _, changed := range c.subscribers {
		select {
		case changed <- struct{}{}:
		default:
		}
	}
}

// Earliest returns the first of the times that are set, or zero.
func Earliest(times ...time.Time) time.Time {
	var first time.Time
	for _, t := range times {
		if !t.IsZero() && (first.IsZero() || t.Before(first)) {
			first = t
		}
	}
	return first
}

// Reached reports whether t is set and has come.
func Reached(t, now time.Time) bool { return !t.IsZero() && !now.Before(t) }

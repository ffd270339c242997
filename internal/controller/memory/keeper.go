package memory

import (
	"context"
	"encoding/json"
	"log/slog"
	"sync"
	"time"

	"k8s.io/utils/clock"

	"github.com/dovetail-autoscaler/dovetail/internal/cloud"
	"github.com/dovetail-autoscaler/dovetail/internal/model"
)

const (
	// pause separates writes, so that a burst of changes costs one or two.
	pause       = time.Second
	callTimeout = 10 * time.Second
)

// A Keeper holds the planner's [model.Memory]. A change takes effect at once
// and is saved in the background.
type Keeper struct {
	store    cloud.Store
	onChange func(model.Memory)
	clock    clock.Clock
	log      *slog.Logger
	dirty    chan struct{}

	mu     sync.Mutex
	memory model.Memory
}

// NewKeeper returns a keeper that hands each new value to onChange, in
// order. The first call tells that the saved memory has been loaded.
func NewKeeper(store cloud.Store, onChange func(model.Memory), clk clock.Clock, log *slog.Logger) *Keeper {
	return &Keeper{store: store, onChange: onChange, clock: clk, log: log, dirty: make(chan struct{}, 1)}
}

// Get returns the memory. The caller must not change what it refers to.
func (k *Keeper) Get() model.Memory {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.memory
}

// Update changes the memory; call it only once it is loaded. Snapshots
// share the old value, so change must replace slices and maps, not edit them.
func (k *Keeper) Update(change func(*model.Memory)) {
	k.apply(change)
	k.markDirty()
}

// Cool records cool-downs, and forgets those that have lapsed.
func (k *Keeper) Cool(cooldowns []model.Cooldown) {
	if len(cooldowns) == 0 {
		return
	}
	now := k.clock.Now()
	k.Update(func(m *model.Memory) { *m = m.Cooled(cooldowns, now) })
}

// Start loads the memory and then saves changes until ctx ends. It must run
// only in the leader, whose predecessor may have written a moment ago.
func (k *Keeper) Start(ctx context.Context) error {
	for err := k.load(ctx); err != nil; err = k.load(ctx) {
		if !k.sleep(ctx) {
			return nil
		}
		k.log.Error("loading the saved memory; trying again", "error", err)
	}
	defer k.flush(context.WithoutCancel(ctx))
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-k.dirty:
			k.save(ctx)
			k.sleep(ctx)
		}
	}
}

func (k *Keeper) load(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	data, err := k.store.Load(ctx)
	if err != nil {
		return err
	}
	var saved model.Memory
	if err := json.Unmarshal(data, &saved); err != nil && data != nil {
		k.log.Warn("the saved memory is unreadable; starting afresh", "error", err)
		saved = model.Memory{}
	}
	if saved.Disruption.TakenOver.IsZero() {
		saved.Disruption.TakenOver = k.clock.Now()
		k.markDirty()
	}
	k.apply(func(m *model.Memory) { *m = saved })
	return nil
}

func (k *Keeper) save(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	data, err := json.Marshal(k.Get())
	if err == nil {
		err = k.store.Save(ctx, data)
	}
	if err != nil {
		k.log.Error("saving the memory", "error", err)
		k.markDirty()
	}
}

// flush saves a last change on the way out.
func (k *Keeper) flush(ctx context.Context) {
	select {
	case <-k.dirty:
		k.save(ctx)
	default:
	}
}

func (k *Keeper) apply(change func(*model.Memory)) {
	k.mu.Lock()
	defer k.mu.Unlock()
	change(&k.memory)
	k.onChange(k.memory)
}

func (k *Keeper) markDirty() {
	select {
	case k.dirty <- struct{}{}:
	default:
	}
}

func (k *Keeper) sleep(ctx context.Context) bool {
	select {
	case <-ctx.Done():
		return false
	case <-k.clock.After(pause):
		return true
	}
}

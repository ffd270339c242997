package memory

import (
	"context"
	"encoding/json"
	"log/slog"
	"reflect"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/clock"

	"github.com/dovetail-autoscaler/dovetail/internal/cloud"
	"github.com/dovetail-autoscaler/dovetail/internal/controller/runtime/loop"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

const callTimeout = 10 * time.Second

// A Store holds the planner's [model.Memory]. A change takes effect at once
// and is saved in the background, the sooner the more its loss would cost.
type Store struct {
	store    cloud.Store
	onChange func(model.Memory)
	clock    clock.Clock
	log      *slog.Logger
	changed  chan struct{}
	loaded   chan struct{}

	// Only Start uses these. The store holds saved, or as much of it as fits in limit bytes.
	saved    model.Memory
	limit    int
	pace     pace
	shedding bool

	mu     sync.Mutex
	memory model.Memory
}

// NewStore returns a keeper that hands each new value to onChange, in
// order. The first call tells that the saved memory has been loaded.
func NewStore(store cloud.Store, onChange func(model.Memory), clk clock.Clock, log *slog.Logger) *Store {
	return &Store{
		store: store, onChange: onChange, clock: clk, log: log,
		changed: make(chan struct{}, 1), loaded: make(chan struct{}), limit: maxValue, pace: newPace(),
	}
}

// Wait returns once the saved memory has been loaded, or with ctx's error.
func (k *Store) Wait(ctx context.Context) error {
	select {
	case <-k.loaded:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Get returns the memory. The caller must not change what it refers to.
func (k *Store) Get() model.Memory {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.memory
}

// Update changes the memory; call it only once it is loaded. Snapshots
// share the old value, so change must replace slices and maps, not edit them.
func (k *Store) Update(change func(*model.Memory)) {
	k.mu.Lock()
	defer k.mu.Unlock()
	change(&k.memory)
	k.onChange(k.memory)
	select {
	case k.changed <- struct{}{}:
	default:
	}
}

// Cool records cool-downs, and forgets those that have lapsed.
func (k *Store) Cool(cooldowns []model.Cooldown) {
	if len(cooldowns) == 0 {
		return
	}
	now := k.clock.Now()
	k.Update(func(m *model.Memory) { *m = m.Cooled(cooldowns, now) })
}

// Start loads the memory and then saves changes until ctx ends. It must run
// only in the leader, whose predecessor may have written a moment ago.
func (k *Store) Start(ctx context.Context) error {
	if k.awaitLoad(ctx) {
		close(k.loaded)
		k.saveChanges(ctx)
	}
	return nil
}

// awaitLoad reports whether the memory was loaded before ctx ended.
func (k *Store) awaitLoad(ctx context.Context) bool {
	for err := k.load(ctx); err != nil; err = k.load(ctx) {
		if loop.Sleep(ctx, k.clock, shortestGap); ctx.Err() != nil {
			return false
		}
		k.log.Error("loading the saved memory; trying again", "error", err)
	}
	return true
}

func (k *Store) saveChanges(ctx context.Context) {
	for ctx.Err() == nil {
		current := k.Get()
		if reflect.DeepEqual(current, k.saved) {
			k.await(ctx, nil)
		} else if wait := k.pace.wait(k.clock.Now(), isUrgent(k.saved, current)); wait > 0 {
			timer := k.clock.NewTimer(wait)
			k.await(ctx, timer.C())
			timer.Stop()
		} else {
			k.save(ctx, current)
		}
	}
	if current := k.Get(); !reflect.DeepEqual(current, k.saved) {
		k.save(context.WithoutCancel(ctx), current)
	}
}

func (k *Store) await(ctx context.Context, alarm <-chan time.Time) {
	select {
	case <-ctx.Done():
	case <-k.changed:
	case <-alarm:
	}
}

func (k *Store) load(ctx context.Context) error {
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
	k.saved = saved
	if saved.Disruption.TakenOver.IsZero() {
		saved.Disruption.TakenOver = k.clock.Now()
	}
	k.Update(func(m *model.Memory) { *m = saved })
	return nil
}

func (k *Store) save(ctx context.Context, current model.Memory) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	data, whole := encode(current, k.clock.Now(), k.limit)
	if !whole && !k.shedding {
		k.log.Warn("saving only part of the memory; a restart would forget the rest", "limitBytes", k.limit)
	}
	k.shedding = !whole

	err := k.store.Save(ctx, data)
	k.pace.wrote(k.clock.Now(), err)
	switch {
	case err == nil:
		k.saved = current
	case apierrors.IsRequestEntityTooLargeError(err):
		k.limit = len(data) / 2
		k.log.Warn("the API server takes less than a ConfigMap may hold", "error", err)
	case !loop.Stopping(ctx):
		k.log.Error("saving the memory", "error", err)
	}
}

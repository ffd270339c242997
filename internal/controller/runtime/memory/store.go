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

// longestFalseRefusal is how long a leader waits for the right to read its memory, before it starts without.
const longestFalseRefusal = 10 * time.Second

// stored is the ConfigMap's value. The ledger is no part of the planner's memory, so that
// counting money causes no planning.
type stored struct {
	model.Memory
	Ledger json.RawMessage `json:"ledger,omitempty"`
}

// A Store holds the planner's [model.Memory]. A change takes effect at once
// and is saved in the background, the sooner the more its loss would cost.
type Store struct {
	store    cloud.Store
	onChange func(model.Memory)
	clock    clock.PassiveClock
	log      *slog.Logger
	watcher  loop.Subscribers

	// Only the loop uses these. The ConfigMap holds saved, or as much of it as fits in limit bytes.
	loaded    bool
	saved     model.Memory
	limit     int
	limiter   writeLimiter
	partial   bool
	forbidden loop.Forbidden

	mu     sync.Mutex
	memory model.Memory
	// ledger returns the ledger to save. ledgerEdits counts its changes, of which the loop has saved savedEdits.
	ledger                  func() json.RawMessage
	ledgerEdits, savedEdits int
}

// NewStore returns a store that hands each new value to onChange, in
// order. The first call tells that the saved memory has been loaded.
func NewStore(store cloud.Store, onChange func(model.Memory), clk clock.PassiveClock, log *slog.Logger) *Store {
	return &Store{
		store: store, onChange: onChange, clock: clk, log: log, limit: maxValue, limiter: newWriteLimiter(),
		ledger: func() json.RawMessage { return nil },
	}
}

// Get returns the memory. The caller must not change what it refers to.
func (s *Store) Get() model.Memory {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.memory
}

// Update changes the memory; call it only once it is loaded. Snapshots
// share the old value, so change must replace slices and maps, not edit them.
func (s *Store) Update(change func(*model.Memory)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change(&s.memory)
	s.onChange(s.memory)
	s.watcher.Notify()
}

// Cool records cool-downs, and forgets those that have lapsed.
func (s *Store) Cool(cooldowns []model.Cooldown) {
	if len(cooldowns) == 0 {
		return
	}
	now := s.clock.Now()
	s.Update(func(m *model.Memory) { *m = m.Cooled(cooldowns, now) })
}

// Loop returns the loop that loads the memory and then saves changes. It must run
// only in the leader, whose predecessor may have written a moment ago.
func (s *Store) Loop() loop.Loop {
	return loop.Loop{Name: "memory", Early: true, Watch: s.watcher.Add, Pass: s.pass, Stop: func(ctx context.Context) {
		if current := s.Get(); s.unsaved(current) {
			s.save(ctx, current)
		}
	}}
}

func (s *Store) pass(ctx context.Context) loop.Next {
	if !s.loaded {
		if err := s.load(ctx); err != nil {
			if !loop.Stopping(ctx) && !apierrors.IsForbidden(err) {
				s.log.Error("loading the saved memory; trying again", "error", err)
			}
			return loop.Next{At: s.clock.Now().Add(shortestGap)}
		}
		s.loaded = true
	}
	for current := s.Get(); s.unsaved(current); current = s.Get() {
		if wait := s.limiter.wait(s.clock.Now(), isUrgent(s.saved, current)); wait > 0 {
			return loop.Next{At: s.clock.Now().Add(wait)}
		}
		s.save(ctx, current)
	}
	return loop.Next{}
}

func (s *Store) unsaved(current model.Memory) bool {
	_, edits := s.ledgerState()
	return edits != s.savedEdits || !reflect.DeepEqual(current, s.saved)
}

func (s *Store) load(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	data, err := s.store.Load(ctx)
	if err != nil && !s.forbidden.Lasted(err, s.clock.Now(), longestFalseRefusal) {
		return err
	}
	var saved stored
	if err := json.Unmarshal(data, &saved); err != nil && data != nil {
		s.log.Warn("the saved memory is unreadable; starting afresh", "error", err)
		saved = stored{}
	}
	s.saved = saved.Memory
	if saved.Disruption.TakenOver.IsZero() {
		saved.Disruption.TakenOver = s.clock.Now()
	}
	s.Update(func(m *model.Memory) { *m, s.ledger = saved.Memory, func() json.RawMessage { return saved.Ledger } })
	return nil
}

func (s *Store) save(ctx context.Context, current model.Memory) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	ledger, edits := s.ledgerState()
	data, whole := encode(stored{current, ledger()}, s.clock.Now(), s.limit)
	if !whole && !s.partial {
		s.log.Warn("saving only part of the memory; a restart would forget the rest", "limitBytes", s.limit)
	}
	s.partial = !whole

	err := s.store.Save(ctx, data)
	s.limiter.wrote(s.clock.Now(), err)
	switch {
	case err == nil:
		s.saved, s.savedEdits = current, edits
	case apierrors.IsRequestEntityTooLargeError(err):
		s.limit = len(data) / 2
		s.log.Warn("the API server takes less than a ConfigMap may hold", "error", err)
	case !loop.Stopping(ctx):
		s.log.Error("saving the memory", "error", err)
	}
}

package loop

import "sync"

// Subscribers is a list of functions to call when something has changed. Its Add
// method suits [Loop.Watch]. The zero value is ready, and safe for concurrent use.
type Subscribers struct {
	mu      sync.RWMutex
	changed []func()
}

// Add adds a function, which must not block.
func (s *Subscribers) Add(changed func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.changed = append(s.changed, changed)
}

// Notify calls them all.
func (s *Subscribers) Notify() {
	s.mu.RLock()
	defer s.mu.RUnlock()
	for _, changed := range s.changed {
		changed()
	}
}

// Channel returns a channel that receives after watch has reported a change. Reports coalesce.
func Channel(watch func(changed func())) <-chan struct{} {
	changes := make(chan struct{}, 1)
	watch(func() {
		select {
		case changes <- struct{}{}:
		default:
		}
	})
	return changes
}

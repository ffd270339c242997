package awsemu

import (
	"cmp"
	"context"
	"maps"
	"path"
	"slices"
	"time"
)

// A FaultKind is a way for a call to go wrong.
type FaultKind string

const (
	// ServerError answers HTTP 500, and the call has no effect.
	ServerError FaultKind = "ServerError"
	// Throttle refuses the call as over the rate limit.
	Throttle FaultKind = "Throttle"
	// Timeout lets the call take effect and never answers.
	Timeout FaultKind = "Timeout"
	// InProgress lets a launch take effect, and answers as EC2 does to a second call
	// with the token of one that it is still serving.
	InProgress FaultKind = "InProgress"
	// EmptyReplay leaves the instances out of a fleet's answer. AWS does not say
	// that it lists them again for a client token that it has served.
	EmptyReplay FaultKind = "EmptyReplay"
	// BrokenPage fails every page of a list but the first. A list of two or more
	// items then always has a second page.
	BrokenPage FaultKind = "BrokenPage"
	// EmptyList answers a list call with success and no items.
	EmptyList FaultKind = "EmptyList"
	// ZonalOutage fails DescribeInstances unless it names instances, all outside [Fault.Zone].
	ZonalOutage FaultKind = "ZonalOutage"
)

// A Fault makes some calls go wrong.
type Fault struct {
	Kind FaultKind
	// Actions holds patterns such as "ec2:Describe*". None means every action.
	Actions []string
	// Rate is the chance that a matching call is hit. Zero means always.
	Rate float64
	// Times, if not zero, ends the fault after so many hits.
	Times int
	// Zone is the zone of a [ZonalOutage].
	Zone string
	// Hang is how long a [Timeout] holds the connection before closing it, unless
	// the client gives up first. It is in real time, and defaults to a minute.
	Hang time.Duration
}

// AddFault switches a fault on, and returns the function that switches it off.
func (s *Server) AddFault(f Fault) (remove func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.faults = append(s.faults, &f)
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.faults = slices.DeleteFunc(s.faults, func(other *Fault) bool { return other == &f })
	}
}

// AddLag adds to both lags, and returns the function that takes it off again.
func (s *Server) AddLag(d time.Duration) (remove func()) {
	add := func(d time.Duration) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.extraLag += d
	}
	add(d)
	return func() { add(-d) }
}

// ClearFaults switches every fault off.
func (s *Server) ClearFaults() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.faults = nil
}

// Injected returns how many calls each kind of fault has hit.
func (s *Server) Injected() map[FaultKind]int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return maps.Clone(s.injected)
}

func matchesAction(patterns []string, action string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		ok, _ := path.Match(pattern, action) // A malformed pattern matches nothing.
		return ok
	})
}

func (f *Fault) covers(kind FaultKind, req *request) bool {
	return f.Kind == kind && (len(f.Actions) == 0 || matchesAction(f.Actions, req.Action))
}

func (s *Server) armed(kind FaultKind, req *request) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.ContainsFunc(s.faults, func(f *Fault) bool { return f.covers(kind, req) })
}

// inject reports whether a fault of a kind hits the call, and counts the hit.
func (s *Server) inject(kind FaultKind, req *request) (Fault, bool) {
	return s.injectIf(func(f *Fault) bool { return f.covers(kind, req) })
}

func (s *Server) injectIf(applies func(*Fault) bool) (Fault, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for i, f := range s.faults {
		if !applies(f) || f.Rate > 0 && s.rand.Float64() >= f.Rate {
			continue
		}
		s.injected[f.Kind]++
		if f.Times--; f.Times == 0 {
			s.faults = slices.Delete(s.faults, i, i+1)
		}
		return *f, true
	}
	return Fault{}, false
}

func (f Fault) hang(ctx context.Context) {
	select {
	case <-ctx.Done():
	case <-time.After(cmp.Or(f.Hang, time.Minute)):
	}
}

// A Verdict is a hook's decision about a call.
type Verdict bool

const (
	// Proceed lets the call go on.
	Proceed Verdict = false
	// Drop closes the connection with no reply.
	Drop Verdict = true
)

// Hooks run around each mutating call that was admitted and is no dry run: Before
// its effect, and After it but before the reply. They may block, as to kill the
// caller, and may run concurrently. Either may be nil.
type Hooks struct{ Before, After func(Call) Verdict }

// SetHooks replaces the hooks.
func (s *Server) SetHooks(hooks Hooks) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.hooks = hooks
}

func (s *Server) currentHooks() Hooks {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.hooks
}

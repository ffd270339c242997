// Package device answers whether a node's devices can serve resource claims. The answer comes
// from the allocator that kube-scheduler uses, so selectors, counts, alternatives and
// constraints mean what they mean in the cluster.
//
// That allocator takes far longer than comparing two vectors. So a [State] is interned, and
// remembers where each claim leads: nodes of one type that are filled alike share all their
// answers. The answers also outlast a plan, in a bounded cache that the content of the question
// keys. No result depends on what that cache holds.
package device

import (
	"slices"
	"strconv"
	"strings"

	resourcev1 "k8s.io/api/resource/v1"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

// An Allocator interns the states and claims of one plan. It is not safe for concurrent use.
type Allocator struct {
	states map[stateKey]*State
	claims map[string]*Claims
}

// NewAllocator returns an empty one.
func NewAllocator() *Allocator {
	return &Allocator{states: map[stateKey]*State{}, claims: map[string]*Claims{}}
}

// Claims is the requests of one pod, which are allocated together. Equal ones are the same pointer.
type Claims struct {
	Key      string
	Requests []*model.DeviceRequest
}

// Claims returns the claims with those requests, or nil for none.
func (a *Allocator) Claims(requests ...*model.DeviceRequest) *Claims {
	if len(requests) == 0 {
		return nil
	}
	var key strings.Builder
	for _, request := range requests {
		key.WriteString(request.Key)
	}
	if a.claims[key.String()] == nil {
		a.claims[key.String()] = &Claims{Key: key.String(), Requests: requests}
	}
	return a.claims[key.String()]
}

// Any returns a claim on any of a driver's devices.
func (a *Allocator) Any(driver string, count int64) *Claims {
	exactly := &resourcev1.ExactDeviceRequest{DeviceClassName: driver, AllocationMode: resourcev1.DeviceAllocationModeExactCount, Count: count}
	selector := resourcev1.DeviceSelector{CEL: &resourcev1.CELDeviceSelector{Expression: "device.driver == " + strconv.Quote(driver)}}
	return a.Claims(model.NewDeviceRequest(
		resourcev1.DeviceClaim{Requests: []resourcev1.DeviceRequest{{Name: "any", Exactly: exactly}}},
		map[string][]resourcev1.DeviceSelector{driver: {selector}},
	))
}

// A stateKey holds the keys of the pools, and a byte for each device that is 1 if it is in use.
type stateKey struct{ pools, inUse string }

// A State is a node's devices, and which of them are in use. Equal ones are the same pointer.
// The nil State has no devices.
type State struct {
	stateKey
	allocator *Allocator
	devices   model.Devices
	next      map[*Claims]*State
}

// State returns the state in which the devices with those indexes are in use.
func (a *Allocator) State(devices model.Devices, inUse ...int) *State {
	var pools strings.Builder
	count := 0
	for _, pool := range devices {
		pools.WriteString(pool.Key)
		count += len(pool.Devices)
	}
	if count == 0 {
		return nil
	}
	marks := make([]byte, count)
	for _, i := range inUse {
		marks[i] = 1
	}
	return a.intern(stateKey{pools.String(), string(marks)}, devices)
}

func (a *Allocator) intern(key stateKey, devices model.Devices) *State {
	if a.states[key] == nil {
		a.states[key] = &State{stateKey: key, allocator: a, devices: devices}
	}
	return a.states[key]
}

// Allocate returns the state after some claims have got their devices, and whether they could.
// Nil claims need none.
func (s *State) Allocate(claims *Claims) (*State, bool) {
	if claims == nil || s == nil {
		return s, claims == nil
	}
	next, known := s.next[claims]
	if !known {
		if inUse := s.answer(claims).inUse; inUse != "" {
			next = s.allocator.intern(stateKey{s.pools, inUse}, s.devices)
		}
		if s.next == nil {
			s.next = map[*Claims]*State{}
		}
		s.next[claims] = next
	}
	return next, next != nil
}

// Fits reports whether the claims could get their devices.
func (s *State) Fits(claims *Claims) bool {
	_, fits := s.Allocate(claims)
	return fits
}

// Copies returns for how many pods with those claims there are devices.
func (s *State) Copies(claims *Claims) (copies int64) {
	for next, fits := s.Allocate(claims); fits && next != s; next, fits = s.Allocate(claims) {
		s, copies = next, copies+1
	}
	return copies
}

// Free counts a driver's devices that are not in use.
func (s *State) Free(driver string) (free int64) {
	if s == nil {
		return 0
	}
	marks := s.inUse
	for _, pool := range s.devices {
		if pool.Driver == driver {
			free += countFree(marks[:len(pool.Devices)])
		}
		marks = marks[len(pool.Devices):]
	}
	return free
}

func countFree(inUse string) int64 { return int64(strings.Count(inUse, "\x00")) }

// Drivers returns the drivers that have devices.
func (s *State) Drivers() (drivers []string) {
	if s == nil {
		return nil
	}
	for _, pool := range s.devices {
		drivers = append(drivers, pool.Driver)
	}
	return slices.Compact(drivers)
}

// DriversUsedBy returns the drivers that have fewer devices free in a later state.
func (s *State) DriversUsedBy(later *State) []string {
	return slices.DeleteFunc(s.Drivers(), func(driver string) bool { return later.Free(driver) == s.Free(driver) })
}

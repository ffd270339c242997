package device

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/dynamic-resource-allocation/cel"
	"k8s.io/dynamic-resource-allocation/structured"
	"k8s.io/utils/lru"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

const (
	answersKept, expressionsKept = 1 << 16, 1 << 10
	// maxSteps ends a search. One that succeeds takes about a step for each device, but one that
	// fails may try every subset of them. kube-scheduler has a timeout for that; a plan must not
	// depend on the clock.
	maxSteps = 5000
	nodeName = "node"
)

var (
	// ConsumableCapacity is needed for distinctAttribute. No device in a snapshot can be shared.
	features = structured.Features{PrioritizedList: true, PartitionableDevices: true, DeviceTaints: true, DeviceBindingAndStatus: true, ConsumableCapacity: true}

	answers     = lru.New(answersKept)
	expressions = sync.OnceValue(func() *cel.Cache { return cel.NewCache(expressionsKept, cel.Features{EnableConsumableCapacity: true}) })
)

type question struct {
	stateKey
	claims string
}

type answer struct {
	// inUse is the next state's, or empty if the claims do not fit.
	inUse string
	// err is set if a selector failed, as it does on an attribute that a device lacks.
	// kube-scheduler then allocates nothing either.
	err error
}

func (s *State) answer(claims *Claims) answer {
	q := question{s.stateKey, claims.Key}
	if known, ok := answers.Get(q); ok {
		return known.(answer)
	}
	var a answer
	if countFree(s.inUse) >= claims.FewestDevices() {
		a.inUse, a.err = s.allocate(claims)
	}
	answers.Add(q, a)
	return a
}

// FewestDevices returns the least number of devices that could serve the claims.
func (c *Claims) FewestDevices() (total int64) {
	for _, request := range c.Requests {
		for _, r := range request.Claim.Requests {
			total += fewestDevices(r)
		}
	}
	return total
}

// Constraints counts the claims' constraints, such as matchAttribute.
func (c *Claims) Constraints() (total int) {
	for _, request := range c.Requests {
		total += len(request.Claim.Constraints)
	}
	return total
}

func fewestDevices(r resourcev1.DeviceRequest) int64 {
	if r.Exactly != nil {
		return max(1, r.Exactly.Count)
	}
	counts := []int64{resourcev1.AllocationResultsMaxSize}
	for _, alternative := range r.FirstAvailable {
		counts = append(counts, max(1, alternative.Count))
	}
	return slices.Min(counts)
}

func (s *State) allocate(claims *Claims) (inUse string, err error) {
	published, ids := s.slices()
	allocated := sets.New[structured.DeviceID]()
	for i, id := range ids {
		if s.inUse[i] == 1 {
			allocated.Insert(id)
		}
	}
	var objects []*resourcev1.ResourceClaim
	for i, request := range claims.Requests {
		objects = append(objects, &resourcev1.ResourceClaim{
			ObjectMeta: metav1.ObjectMeta{Name: strconv.Itoa(i)}, Spec: resourcev1.ResourceClaimSpec{Devices: request.Claim},
		})
	}
	ctx := &stepLimit{Context: logr.NewContext(context.Background(), logr.Discard()), left: maxSteps}
	allocator, err := structured.NewAllocator(ctx, features, structured.AllocatedState{AllocatedDevices: allocated}, classLister(claims.Requests), published, expressions())
	if err != nil {
		return "", err
	}
	results, err := allocator.Allocate(ctx, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: nodeName}}, objects)
	switch {
	case ctx.left < 0:
		return "", nil
	case err != nil || results == nil:
		return "", err
	}
	marks := []byte(s.inUse)
	for _, result := range results {
		for _, d := range result.Devices.Results {
			marks[slices.Index(ids, structured.MakeDeviceID(d.Driver, d.Pool, d.Device))] = 1
		}
	}
	return string(marks), nil
}

// slices returns the state's pools as a node would publish them, and the ID of each device.
func (s *State) slices() (published []*resourcev1.ResourceSlice, ids []structured.DeviceID) {
	for i, pool := range s.devices {
		spec := resourcev1.ResourceSliceSpec{Driver: pool.Driver, NodeName: new(nodeName), Pool: resourcev1.ResourcePool{Name: strconv.Itoa(i), ResourceSliceCount: 1}}
		if len(pool.Counters) > 0 { // Counters must have a slice of their own.
			spec.Pool.ResourceSliceCount++
			counters := spec
			counters.SharedCounters = pool.Counters
			published = append(published, &resourcev1.ResourceSlice{Spec: counters})
		}
		spec.Devices = pool.Devices
		published = append(published, &resourcev1.ResourceSlice{Spec: spec})
		for _, d := range pool.Devices {
			ids = append(ids, structured.MakeDeviceID(pool.Driver, spec.Pool.Name, d.Name))
		}
	}
	return published, ids
}

// A stepLimit is a context that ends after a number of checks. The allocator checks once a step.
type stepLimit struct {
	context.Context
	left int
}

func (l *stepLimit) Err() error {
	if l.left--; l.left < 0 {
		return context.DeadlineExceeded
	}
	return nil
}

// A classLister serves the DeviceClasses that requests carry with them.
type classLister []*model.DeviceRequest

func (l classLister) Get(name string) (*resourcev1.DeviceClass, error) {
	for _, request := range l {
		if selectors, ok := request.Classes[name]; ok {
			return &resourcev1.DeviceClass{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: resourcev1.DeviceClassSpec{Selectors: selectors}}, nil
		}
	}
	return nil, fmt.Errorf("there is no DeviceClass %s", name)
}

// List is part of the allocator's interface, but is never called.
func (classLister) List() ([]*resourcev1.DeviceClass, error) { return nil, errors.ErrUnsupported }

// CheckSelector returns why a CEL expression cannot select devices, or nil.
func CheckSelector(expression string) error {
	if compiled := expressions().GetOrCompile(expression); compiled.Error != nil {
		return compiled.Error
	}
	return nil
}

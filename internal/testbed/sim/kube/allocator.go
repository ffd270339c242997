package kube

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/dynamic-resource-allocation/cel"
	"k8s.io/dynamic-resource-allocation/structured"
	"k8s.io/utils/ptr"
)

// allocatorFeatures are those that are on by default in Kubernetes 1.34.
var allocatorFeatures = structured.Features{AdminAccess: true, PrioritizedList: true}

const compiledSelectors = 100

// An allocator implements [scheduler.Devices] with kube-scheduler's own library.
type allocator struct {
	cluster *Cluster
	// inUse holds the devices of all allocated claims, and held those of each.
	inUse sets.Set[structured.DeviceID]
	held  map[*resourcev1.ResourceClaim][]structured.DeviceID
	// slices is by node, with "" for those of no single node. It is nil after a change.
	slices map[string][]*resourcev1.ResourceSlice
	// selectors is nil until one is needed.
	selectors *cel.Cache
}

func newAllocator(c *Cluster) *allocator {
	return &allocator{cluster: c, inUse: sets.New[structured.DeviceID](), held: map[*resourcev1.ResourceClaim][]structured.DeviceID{}}
}

func (a *allocator) watch(object Object, gone bool) {
	switch o := object.(type) {
	case *resourcev1.ResourceSlice:
		a.slices = nil
	case *resourcev1.ResourceClaim:
		a.inUse.Delete(a.held[o]...)
		delete(a.held, o)
		if gone || o.Status.Allocation == nil {
			return
		}
		for _, r := range o.Status.Allocation.Devices.Results {
			if !ptr.Deref(r.AdminAccess, false) {
				a.held[o] = append(a.held[o], structured.MakeDeviceID(r.Driver, r.Pool, r.Device))
			}
		}
		a.inUse.Insert(a.held[o]...)
	}
}

func (a *allocator) slicesOn(nodeName string) []*resourcev1.ResourceSlice {
	if a.slices == nil {
		a.slices = map[string][]*resourcev1.ResourceSlice{}
		for _, slice := range List[*resourcev1.ResourceSlice](a.cluster, kindSlice) {
			name := ptr.Deref(slice.Spec.NodeName, "")
			a.slices[name] = append(a.slices[name], slice)
		}
	}
	return a.slices[nodeName]
}

func (a *allocator) celCache() *cel.Cache {
	if a.selectors == nil {
		a.selectors = cel.NewCache(compiledSelectors, cel.Features{})
	}
	return a.selectors
}

// Key implements [scheduler.Devices].
func (a *allocator) Key(p *corev1.Pod) string {
	var key strings.Builder
	claims, _ := a.cluster.resourceClaimsOf(p)
	for _, claim := range claims {
		if claim.Status.Allocation != nil {
			key.WriteString(string(claim.UID))
		} else {
			key.WriteString(claim.Spec.String())
		}
	}
	return key.String()
}

// Filter implements [scheduler.Devices].
func (a *allocator) Filter(p *corev1.Pod) func(*corev1.Node) bool {
	claims, usable := a.cluster.resourceClaimsOf(p)
	unallocated := unallocatedOf(claims)
	return func(n *corev1.Node) bool {
		if !usable || slices.ContainsFunc(claims, func(claim *resourcev1.ResourceClaim) bool { return !mayShare(claim, n) }) {
			return false
		}
		return len(a.allocate(unallocated, n)) == len(unallocated)
	}
}

func unallocatedOf(claims []*resourcev1.ResourceClaim) []*resourcev1.ResourceClaim {
	return slices.DeleteFunc(slices.Clone(claims), func(claim *resourcev1.ResourceClaim) bool { return claim.Status.Allocation != nil })
}

// mayShare reports whether a claim's allocation, if it has one, lets one more pod use it on a node.
func mayShare(claim *resourcev1.ResourceClaim, n *corev1.Node) bool {
	if len(claim.Status.ReservedFor) >= resourcev1.ResourceClaimReservedForMaxSize {
		return false
	}
	if claim.Status.Allocation == nil || claim.Status.Allocation.NodeSelector == nil {
		return true
	}
	ok, _ := corev1helpers.MatchNodeSelectorTerms(n, claim.Status.Allocation.NodeSelector) // A malformed term matches no node.
	return ok
}

// allocate returns a result for each claim, or none.
func (a *allocator) allocate(claims []*resourcev1.ResourceClaim, n *corev1.Node) []resourcev1.AllocationResult {
	if len(claims) == 0 {
		return nil
	}
	ctx := logr.NewContext(context.Background(), logr.Discard())
	library, err := structured.NewAllocator(ctx, allocatorFeatures, structured.AllocatedState{AllocatedDevices: a.inUse},
		deviceClasses{a.cluster}, slices.Concat(a.slicesOn(n.Name), a.slicesOn("")), a.celCache())
	var results []resourcev1.AllocationResult
	if err == nil {
		results, err = library.Allocate(ctx, n, claims)
	}
	if err != nil && !errors.Is(err, structured.ErrFailedAllocationOnNode) && !errors.Is(err, errNoClass) {
		// The message names the claim, and each replica has its own.
		a.cluster.Warn("kube-scheduler cannot allocate a ResourceClaim: " + withoutNames(err, claims))
	}
	return results
}

func withoutNames(err error, claims []*resourcev1.ResourceClaim) string {
	text := err.Error()
	for _, claim := range claims {
		if claim.GenerateName != "" {
			text = strings.ReplaceAll(text, claim.Name, "*-"+claim.Annotations[podClaimAnnotation])
		}
	}
	return text
}

// Bind implements [scheduler.Devices].
func (a *allocator) Bind(p *corev1.Pod, n *corev1.Node) {
	claims, _ := a.cluster.resourceClaimsOf(p)
	unallocated := unallocatedOf(claims)
	for i, result := range a.allocate(unallocated, n) {
		unallocated[i].Status.Allocation = &result
		unallocated[i].Finalizers = append(unallocated[i].Finalizers, resourcev1.Finalizer)
	}
	for _, claim := range claims {
		claim.Status.ReservedFor = append(claim.Status.ReservedFor, consumer(p))
		a.cluster.Changed(claim)
	}
}

var errNoClass = errors.New("there is no such DeviceClass")

// deviceClasses implements [structured.DeviceClassLister].
type deviceClasses struct{ cluster *Cluster }

func (d deviceClasses) List() ([]*resourcev1.DeviceClass, error) {
	return List[*resourcev1.DeviceClass](d.cluster, kindDeviceClass), nil
}

func (d deviceClasses) Get(name string) (*resourcev1.DeviceClass, error) {
	if class := Get[*resourcev1.DeviceClass](d.cluster, kindDeviceClass, "", name); class != nil {
		return class, nil
	}
	return nil, errNoClass
}

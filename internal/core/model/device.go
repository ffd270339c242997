package model

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"

	awsv1 "github.com/dovetail-autoscaler/dovetail/api/aws/v1"
)

// The drivers of dynamic resource allocation (DRA) whose devices are forecast.
const (
	DriverNVIDIA = "gpu.nvidia.com"
	DriverEFA    = "dra.net"
	DriverNeuron = "neuron.aws.com"
)

// PluginResources maps each of those drivers to the extended resource as which a device plugin
// would offer the same devices.
var PluginResources = map[string]corev1.ResourceName{
	DriverNVIDIA: awsv1.ResourceNVIDIAGPU, DriverEFA: awsv1.ResourceEFA, DriverNeuron: awsv1.ResourceNeuron,
}

// A DevicePool is a complete pool of ResourceSlices: what one driver publishes for one node, or
// is forecast to.
type DevicePool struct {
	// Key is equal for pools whose other fields are.
	Key      string                  `json:"key"`
	Driver   string                  `json:"driver"`
	Devices  []resourcev1.Device     `json:"devices"`
	Counters []resourcev1.CounterSet `json:"counters,omitempty"`
}

// NewDevicePool returns a pool with its key.
func NewDevicePool(driver string, devices []resourcev1.Device, counters []resourcev1.CounterSet) *DevicePool {
	pool := &DevicePool{Driver: driver, Devices: devices, Counters: counters}
	pool.Key = digest(pool)
	return pool
}

// Devices is all of a node's pools, sorted by driver. A device's index counts through them in order.
type Devices []*DevicePool

// Of returns the first pool of a driver, or nil.
func (d Devices) Of(driver string) *DevicePool {
	if at := slices.IndexFunc(d, func(pool *DevicePool) bool { return pool.Driver == driver }); at >= 0 {
		return d[at]
	}
	return nil
}

// A DeviceAllocation is the devices of a node that one ResourceClaim holds.
type DeviceAllocation struct {
	// Devices holds indexes into [Node.Devices].
	Devices []int
	// Pods names the pods that the claim is reserved for, in Namespace. It is empty if something
	// other than a pod holds the claim.
	Namespace string
	Pods      []string
}

// A DeviceRequest is what a ResourceClaim asks for, with the DeviceClasses that it names.
type DeviceRequest struct {
	// Key is equal for requests whose other fields are.
	Key     string
	Claim   resourcev1.DeviceClaim
	Classes map[string][]resourcev1.DeviceSelector
}

// NewDeviceRequest returns a request with its key.
func NewDeviceRequest(claim resourcev1.DeviceClaim, classes map[string][]resourcev1.DeviceSelector) *DeviceRequest {
	request := &DeviceRequest{Claim: claim, Classes: classes}
	request.Key = digest(request)
	return request
}

// A ResourceClaim is one entry of a pod's spec.resourceClaims.
type ResourceClaim struct {
	// Name is that of the ResourceClaimTemplate, or of the ResourceClaim if Shared.
	Name string
	// Shared marks a claim that the pod names, and that other pods may name too. All of them get
	// the same devices, and so the same node.
	Shared  bool
	Request *DeviceRequest
}

// SharedResourceClaims returns the names of the ResourceClaims that the pods name.
func (s *PodSpec) SharedResourceClaims() (names []string) {
	for _, claim := range s.ResourceClaims {
		if claim.Shared {
			names = append(names, claim.Name)
		}
	}
	return names
}

// ObservedDevices is what a driver has published on a real node of a pool. It replaces the
// forecast for every instance type of that pool that had the same forecast.
type ObservedDevices struct {
	Pool string `json:"pool"`
	// Revision changes when that pool or its class is edited.
	Revision string `json:"revision"`
	// Replaces is what [InstanceType.DeviceForecastKey] returns for those types.
	Replaces string      `json:"replaces"`
	Devices  *DevicePool `json:"devices"`
	// Source changes when the real node's devices do.
	Source string `json:"source"`
	// Until is when the forecast applies again. It is zero while such a node runs.
	Until time.Time `json:"until,omitzero"`
}

// DeviceForecastKey identifies the type's forecast for a driver. Without a forecast, nothing
// says that another type has the same devices.
func (t *InstanceType) DeviceForecastKey(driver string) string {
	if pool := t.Devices.Of(driver); pool != nil {
		return pool.Key
	}
	return t.Name
}

// HasEFA reports whether the node has, or is launched with, EFA interfaces.
func (n *Node) HasEFA() bool {
	return n.Allocatable[awsv1.ResourceEFA] > 0 || slices.Contains(n.DeviceDrivers, DriverEFA)
}

func digest[T DevicePool | DeviceRequest](value *T) string {
	text, err := json.Marshal(value)
	if err != nil {
		panic(fmt.Sprintf("encoding devices: %v", err))
	}
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:12])
}

package scenario

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

// Nodes says how nodes behave.
type Nodes struct {
	// BootTime is the time from an instance's launch until its Node is Ready.
	BootTime Duration `json:"bootTime"`
	// AgentTime is the time from Ready until devices are advertised and startup taints are removed.
	AgentTime Duration `json:"agentTime"`
	// DevicesPerSlice splits a DRA driver's devices over several ResourceSlices, which appear AgentTime apart.
	DevicesPerSlice int `json:"devicesPerSlice"`
	// PodStartTime is the time from a pod's getting an address until it is Ready.
	PodStartTime Duration `json:"podStartTime"`
	// PodStopTime is how long a deleted pod takes to exit, if its grace period allows.
	PodStopTime Duration `json:"podStopTime"`
	// CNITimeFactor scales the delays of a real node's CNI.
	CNITimeFactor float64     `json:"cniTimeFactor"`
	StaticPods    []StaticPod `json:"staticPods"`
	Faults        []NodeFault `json:"faults"`
	// LocalVolumes is how many volumes a simulated node publishes for each storage
	// class without a provisioner. Nil means as many as pods ask for.
	LocalVolumes *uint8 `json:"localVolumes"`
	// ReuseNames gives a new instance the lowest free address, and so at once
	// the node name of one that was terminated.
	ReuseNames bool `json:"reuseNames"`
}

// SliceSize returns the most devices that one ResourceSlice lists.
func (n Nodes) SliceSize() int { return cmp.Or(n.DevicesPerSlice, resourcev1.ResourceSliceMaxDevices) }

// A StaticPod runs on every node's host network, with no DaemonSet behind it.
type StaticPod struct {
	Name   string            `json:"name"`
	CPU    resource.Quantity `json:"cpu"`
	Memory resource.Quantity `json:"memory"`
}

// A NodeFault keeps some nodes from ever doing something, or gives them unusual devices.
type NodeFault struct {
	Never         Milestone    `json:"never"`
	Devices       *DeviceFault `json:"devices"`
	Images        Patterns     `json:"images"`
	Zones         Patterns     `json:"zones"`
	InstanceTypes Patterns     `json:"instanceTypes"`
	// First, if not zero, limits the fault to that many instances, in order of launch.
	First int `json:"first"`
}

// A DeviceFault changes what a DRA driver publishes.
type DeviceFault struct {
	Driver string `json:"driver"`
	// Missing is how many of its devices it leaves out.
	Missing int `json:"missing"`
	// Attributes and Capacity are set on each of the others.
	Attributes map[resourcev1.QualifiedName]resourcev1.DeviceAttribute `json:"attributes"`
	Capacity   map[resourcev1.QualifiedName]resource.Quantity          `json:"capacity"`
}

func (f *DeviceFault) validate(p *problems, field string) {
	oneOf(p, field+".driver", f.Driver, "gpu.nvidia.com", "dra.net", "neuron.aws.com")
	p.require(f.Missing >= 0, field+".missing", "must not be negative")
	p.require(f.Missing != 0 || len(f.Attributes)+len(f.Capacity) > 0, field, "needs missing, attributes or capacity")
	for _, name := range slices.Sorted(maps.Keys(f.Attributes)) {
		a := f.Attributes[name]
		set := slices.DeleteFunc([]bool{a.StringValue != nil, a.IntValue != nil, a.BoolValue != nil, a.VersionValue != nil}, func(is bool) bool { return !is })
		p.require(len(set) == 1, field+".attributes."+string(name), "needs exactly one of string, int, bool and version")
	}
}

// Matches reports whether the fault applies to such an instance. It ignores First.
func (f NodeFault) Matches(image, zone, instanceType string) bool {
	return f.Images.Allow(image) && f.Zones.Allow(zone) && f.InstanceTypes.Allow(instanceType)
}

// A Milestone is something that a healthy node does as it starts.
type Milestone string

// The milestones that a [NodeFault] may block.
const (
	Join              Milestone = "join"
	AdvertiseDevices  Milestone = "advertiseDevices"
	PublishDevices    Milestone = "publishDevices"
	LoseStartupTaints Milestone = "loseStartupTaints"
)

func (n Nodes) validate(p *problems) {
	p.require(n.CNITimeFactor > 0 && n.CNITimeFactor <= 100, "nodes.cniTimeFactor", "must be above 0 and at most 100")
	p.require(n.DevicesPerSlice >= 0 && n.DevicesPerSlice <= resourcev1.ResourceSliceMaxDevices, "nodes.devicesPerSlice", "must be from 1 to %d", resourcev1.ResourceSliceMaxDevices)
	for i, pod := range n.StaticPods {
		p.require(pod.Name != "", fmt.Sprintf("nodes.staticPods[%d].name", i), "is required")
	}
	for i, fault := range n.Faults {
		field := fmt.Sprintf("nodes.faults[%d]", i)
		if fault.Devices != nil {
			fault.Devices.validate(p, field+".devices")
		}
		if fault.Devices == nil || fault.Never != "" {
			oneOf(p, field+".never", fault.Never, Join, AdvertiseDevices, PublishDevices, LoseStartupTaints)
		}
		p.patterns(field+".images", fault.Images)
		p.zones(field+".zones", fault.Zones)
		p.patterns(field+".instanceTypes", fault.InstanceTypes)
		p.require(fault.First >= 0, field+".first", "must not be negative")
	}
}

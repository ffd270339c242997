package scenario

import (
	"fmt"

	"k8s.io/apimachinery/pkg/api/resource"
)

// Nodes says how nodes behave.
type Nodes struct {
	// BootTime is the time from an instance's launch until its Node is Ready.
	BootTime Duration `json:"bootTime"`
	// AgentTime is the time from Ready until devices are advertised and startup taints are removed.
	AgentTime Duration `json:"agentTime"`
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

// A StaticPod runs on every node's host network, with no DaemonSet behind it.
type StaticPod struct {
	Name   string            `json:"name"`
	CPU    resource.Quantity `json:"cpu"`
	Memory resource.Quantity `json:"memory"`
}

// A NodeFault keeps some nodes from ever doing something.
type NodeFault struct {
	Never         Milestone `json:"never"`
	Images        Patterns  `json:"images"`
	Zones         Patterns  `json:"zones"`
	InstanceTypes Patterns  `json:"instanceTypes"`
	// First, if not zero, limits the fault to that many instances, in order of launch.
	First int `json:"first"`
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
	LoseStartupTaints Milestone = "loseStartupTaints"
)

func (n Nodes) validate(p *problems) {
	p.require(n.CNITimeFactor > 0 && n.CNITimeFactor <= 100, "nodes.cniTimeFactor", "must be above 0 and at most 100")
	for i, pod := range n.StaticPods {
		p.require(pod.Name != "", fmt.Sprintf("nodes.staticPods[%d].name", i), "is required")
	}
	for i, fault := range n.Faults {
		field := fmt.Sprintf("nodes.faults[%d]", i)
		oneOf(p, field+".never", fault.Never, Join, AdvertiseDevices, LoseStartupTaints)
		p.patterns(field+".images", fault.Images)
		p.zones(field+".zones", fault.Zones)
		p.patterns(field+".instanceTypes", fault.InstanceTypes)
		p.require(fault.First >= 0, field+".first", "must not be negative")
	}
}

package model

import "time"

// A ProvisionPlan finds nodes for the pods that have none. It may be stale on
// arrival: whoever applies it must recheck a removal before starting it.
type ProvisionPlan struct {
	// Launches has one entry per node to buy.
	Launches []Launch
	// Assignments lists the pods that need no new node.
	Assignments []Assignment
	// Openings lists gated nodes that are ready for their pods. Nominate the
	// pods of all of them first, then lift the gates together.
	Openings []Opening
	// Reservations lists gated nodes that are to take only their own pods. Give the
	// pods of all of them their tolerations first, then change the gates.
	Reservations []NodeReservation
	// Cordons lists the gated nodes whose taint is to turn into a cordon, which daemons pass.
	Cordons []*Node
	// StaleNominations lists the pods whose nomination is to be erased.
	StaleNominations []*Pod
	// Unschedulable lists the pods left pending, by shape.
	Unschedulable []Unschedulable
	// BufferPodsPlaced counts, by workload, the spare pods that running nodes have room for.
	BufferPodsPlaced map[string]int
	// Removals lists the nodes whose claims are to be deleted now.
	Removals []Removal
	// Observations, if not nil, replaces [Memory.Observations].
	// Store it before acting on Removals.
	Observations *Observations
	// Notices are findings about pools, nodes and subnets, for events.
	Notices []Notice
	// Subnets shows the use of the subnets that pools and their pods draw on.
	Subnets []SubnetUse

	// Cost is the whole fleet's price after the plan, in dollars an hour.
	Cost float64
	// LowerBound is a price below which no fleet could do the same job.
	LowerBound float64
	// RequeueAt is when the decision may differ although nothing else has changed.
	// It is zero if time alone changes nothing.
	RequeueAt time.Time
}

// A Launch is one node to buy.
type Launch struct {
	Pool               string
	Zone, CapacityType string
	Subnet             string
	// Choices lists the types that hold the pods, the planned one first.
	Choices []Choice
	// Labels holds the values chosen for the pool's custom requirement keys.
	Labels map[string]string
	// Pods are the pods that the node is for.
	Pods []*Pod
	// Requests is what the node must fit: the pods and the daemons.
	Requests Resources
	// MaxPods, if not zero, lowers the kubelet's limit to what the node's
	// addresses can serve.
	MaxPods int
	// OpeningTaint asks for [TaintOpening] on the node when it registers.
	OpeningTaint bool
	// MinValuesRelaxed reports that Choices falls short of the pool's minValues.
	MinValuesRelaxed bool
	// Operation is the ID of the disruption that wants the node, if any.
	Operation string
}

// MaxChoices bounds the types of one launch, to keep EC2's request within its size limit.
const MaxChoices = 60

// A Choice is an instance type that EC2 may pick for a launch.
type Choice struct {
	Type     *InstanceType
	Offering Offering
}

// Price returns the planned price in dollars an hour.
func (l *Launch) Price() float64 { return l.Choices[0].Offering.Price }

// A Assignment is room for pods on a node that exists or is on its way.
type Assignment struct {
	Node *Node
	Pods []*Pod
}

// An Opening lifts a node's gate.
type Opening struct {
	Node *Node
	// Nominate lists the pods to point at the node first.
	Nominate []*Pod
}

// A NodeReservation gives a node's gate a value, which only the pods planned for the node tolerate.
type NodeReservation struct {
	// Opening is what to do instead if the pods cannot be changed.
	Opening
	// Tolerate lists the pods that do not tolerate the gate yet.
	Tolerate []*Pod
}

// Unschedulable tells why pods of one shape get no node.
type Unschedulable struct {
	Pods []*Pod
	// Cause concerns the pool that came nearest, and Others the remaining pools.
	Cause  Cause
	Others []Cause
}

// A Removal ends a node, after its drain.
type Removal struct {
	Node  *Node
	Cause Cause
	// Operation is the ID of the voluntary disruption that wants the node gone.
	// If it is set, make sure first that the snapshot showed all the node's pods.
	Operation string
	// Deadline, if not zero, ends the drain then, whatever the claim's grace.
	Deadline time.Time
}

// A Notice is something that the owner of an object should know.
type Notice struct {
	// Kind is NodePool, NodeClaim, EC2NodeClass, Node or Pod.
	Kind string
	// Name is namespace/name for a pod.
	Name    string
	Warning bool
	Cause   Cause
}

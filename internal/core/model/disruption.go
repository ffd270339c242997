package model

import "time"

// TaintLeaving has the effect PreferNoSchedule. It steers evicted pods away from a
// node that a later wave removes, while a wave evicts, and from their own node if
// they tolerate [TaintDisrupted].
const TaintLeaving = "dovetail.sh/leaving"

// A DisruptionPlan is one step of a state machine whose whole state is the snapshot.
//
// Apply it in this order: Launches, History, Drifts, Removals, RemoveTaint and
// RemoveSoftTaint, Taint and SoftTaint, Evictions. Any part may fail or be cut
// short by a crash: the next step repeats it or undoes the rest. Ask for that
// step when the cluster has changed, or at RequeueAt.
type DisruptionPlan struct {
	// Launches has one entry per replacement to buy.
	Launches []Launch
	// Removals lists the nodes whose claims are to be deleted now.
	Removals []Removal
	// History, if not nil, replaces [Memory.Disruption].
	History *History
	// Drifts lists the claims whose Drifted condition is to change.
	Drifts []Drift
	// Taint lists the nodes that get [TaintDisrupted], and Release those that lose it.
	Taint       []Removal
	RemoveTaint []*Node
	// SoftTaint lists the nodes that get [TaintLeaving], and Unsteer those that lose it.
	SoftTaint, RemoveSoftTaint []*Node
	// Evictions are offered to the Eviction API one after another, since the
	// plan counts on their successors being scheduled in that order. History
	// leaves them out, since any may be refused: record those that were not.
	Evictions []Eviction

	// The rest calls for no action.

	// Reports tells what has become of operations in this step.
	Reports []Report
	// Kept says why each of the pools' other nodes is left alone.
	Kept []KeptNode
	// Outlook is where the operations begun in this step lead.
	Outlook Outlook
	// Allowances has an entry for each pool and budget reason.
	Allowances []Allowance
	// Notices are findings about pools and nodes, for events.
	Notices []Notice
	// Cost is the fleet's price once the operations under way have ended, in dollars an hour.
	Cost float64
	// RequeueAt is as in [ProvisionPlan].
	RequeueAt time.Time
}

// A Drift sets a claim's Drifted condition, or with no Reason removes it.
type Drift struct {
	Node   *Node
	Reason string
}

// An Eviction moves one pod off a node that is being replaced.
type Eviction struct {
	Pod  *Pod
	Node *Node
	// Move is what the history is to remember once the pod has been evicted.
	Move Relocation
}

// A KeptNode says why a node is left alone.
type KeptNode struct {
	Node  *Node
	Cause Cause
	// Quiet reports that the node's consolidateAfter has passed.
	Quiet bool
}

// An Outlook is what a step sets in motion: the nodes that go, and those bought for their pods.
type Outlook struct {
	Removals []Removal
	Launches []Launch
}

// An Allowance is how many more of a pool's nodes may be disrupted for a reason.
type Allowance struct {
	Pool string
	// Reason is [NodeEmpty], [NodeDrifted] or [NodeUnderutilized].
	Reason Reason
	Nodes  int
	// Eligible counts the nodes that nothing but the budget or a lack of
	// savings keeps from being disrupted for the reason.
	Eligible int
}

// An OperationEvent is a turn in an operation's life.
type OperationEvent string

// Outcomes. They appear in the log: never rename one.
const (
	OperationStarted   OperationEvent = "started"
	OperationFinished  OperationEvent = "finished"
	OperationCancelled OperationEvent = "called-off"
)

// A Report is news about an operation.
type Report struct {
	Operation Operation
	Event     OperationEvent
	// Nodes holds those of the operation's nodes that still exist.
	Nodes []*Node
	// Cause is why it was started or called off.
	Cause Cause
}

// History is what disruption remembers. Losing it is safe: taints are lifted,
// and idle replacements go as any empty node does.
type History struct {
	Operations []Operation  `json:"operations,omitempty"`
	Moves      []Relocation `json:"moves,omitempty"`
	Backoffs   []Backoff    `json:"setbacks,omitempty"`
	// Spent lists the recent consolidations, oldest first, and Sweeps the pools
	// that are being consolidated with no ration.
	Spent  []Spending `json:"spent,omitempty"`
	Sweeps []string   `json:"sweeps,omitempty"`
	// Gathering is since when sweeps have waited for nodes to turn quiet.
	Gathering time.Time `json:"gathering,omitzero"`
	// Settled is a digest of the cluster, prices aside, as it was when a search
	// found nothing worth doing, at SettledAt.
	Settled   string    `json:"settled,omitempty"`
	SettledAt time.Time `json:"settledAt,omitzero"`
	// TakenOver is when a controller first ran. Whoever loads the memory to act
	// on it sets this if it is zero; while it is, inherited nodes do not wait.
	TakenOver time.Time `json:"takenOver,omitzero"`
}

// An Operation is one wave: nodes that go together, and their replacements,
// whose claims carry its ID.
type Operation struct {
	ID     string `json:"id"`
	Reason Reason `json:"reason"`
	Stage  Stage  `json:"stage"`
	// Started is when the operation began, and Since when it last made progress.
	Started time.Time `json:"started,omitzero"`
	Since   time.Time `json:"since"`
	// Nodes names the claims that go, and Later those of the waves to follow.
	Nodes []string `json:"nodes"`
	Later []string `json:"later,omitempty"`
	// Pools names the pools of the nodes and their replacements.
	Pools []string `json:"pools,omitempty"`
	// Launched counts the replacements that it wants. With fewer, it plans again.
	Launched int `json:"launched,omitempty"`
	// Pods is how many pods were planned to move, and Left how many still had to at Since.
	Pods int `json:"pods,omitempty"`
	Left int `json:"left,omitempty"`
	// Evicted counts the evictions that were not refused.
	Evicted int `json:"evicted,omitempty"`
	// Price is what the nodes cost, Saving what the wave was planned to save and
	// Required the least that makes it worth while, all in dollars an hour.
	Price    float64 `json:"price,omitempty"`
	Saving   float64 `json:"saving,omitempty"`
	Required float64 `json:"required,omitempty"`
}

// A Stage is how far an operation has come.
type Stage string

const (
	// StageTainting lasts until every node is seen to be tainted.
	StageTainting Stage = "Tainting"
	// StageWaiting lasts until late bindings have arrived and the replacements are ready.
	StageWaiting Stage = "Waiting"
	// StageEvicting lasts until the nodes are empty and their claims deleted.
	StageEvicting Stage = "Evicting"
)

// A Relocation records that pods of a workload were evicted. Their successors have
// new UIDs, and are known by having been created between From and To.
type Relocation struct {
	Workload string    `json:"workload"`
	Kind     OwnerKind `json:"kind,omitempty"`
	From     time.Time `json:"from"`
	To       time.Time `json:"to"`
	// MilliCPU is what all movable pods requested at the time.
	MilliCPU int64 `json:"milliCPU,omitempty"`
	// Earlier counts the moves that each of the pods had had in a row before, at the least.
	Earlier int `json:"earlier,omitempty"`
	// Demand is set by a consolidation. It is a digest of the pods and the pools'
	// settings: while that stays the same, the pods are not moved again.
	Demand string `json:"demand,omitempty"`
	// Evicted is when Operation last evicted one of them, and Ready how many of
	// the workload's pods were ready just before.
	Operation string    `json:"operation,omitempty"`
	Evicted   time.Time `json:"evicted,omitzero"`
	Ready     int       `json:"ready,omitempty"`
}

// WorkloadID returns the workload whose pods were evicted.
func (r *Relocation) WorkloadID() WorkloadID { return WorkloadID{r.Kind, r.Workload} }

// A Spending is what one wave took of a pool's ration of evictions.
type Spending struct {
	Pool string    `json:"pool"`
	At   time.Time `json:"at"`
	Pods int       `json:"pods"`
}

// A Backoff pauses a pool's operations for one reason, after one was called off.
type Backoff struct {
	Pool   string `json:"pool"`
	Reason Reason `json:"reason,omitempty"`
	// Failures counts the operations called off in a row, and Why words the last.
	Failures int       `json:"failures"`
	Why      string    `json:"why"`
	Until    time.Time `json:"until"`
	// Nodes names their claims, the latest last. Other nodes go before them.
	Nodes []string `json:"nodes,omitempty"`
}

// An Origin is what a node was made from, as far as that bears on drift. An
// empty field is unknown, and never drifts.
type Origin struct {
	// PoolHash and ClassHash are the claim's, if they are of the current versions.
	PoolHash, ClassHash string
	// Labels are the claim's own.
	Labels  map[string]string
	ImageID string
	// SecurityGroups is sorted.
	SecurityGroups []string
	// Inherited marks a claim that Dovetail did not make.
	Inherited bool
}

// A DriftFields is what a class now asks of its nodes, beside images and subnets.
type DriftFields struct {
	// Hash is the class's annotation, if that is of the current version.
	Hash string
	// SecurityGroups is sorted.
	SecurityGroups []string
	Reservations   []string
	// PlacementGroup is the selected group's ID, if there is one.
	PlacementGroup string
}

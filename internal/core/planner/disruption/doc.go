// Package disruption finds the nodes that must or may be removed, and carries each removal through.
//
// [Step] is one step of a pure state machine. Its state is in the snapshot: the
// operations in [model.History], the taints on nodes, and the operation that each
// replacement's NodeClaim names. So the controller only applies steps. After a restart
// the next step resumes an operation or, if the history is lost, removes its taints.
//
// An operation removes a set of nodes together. The boxes are its [model.Stage] values:
//
//	                 start: taint the nodes, launch replacements
//	                   │
//	                   ▼
//	             ┌──────────┐
//	    ┌─────── │ Tainting │ ◄── from any stage, if a node has lost its taint
//	    │        └──────────┘
//	    │              │ every node has the taint
//	    │              ▼
//	    │        ┌──────────┐ no pod to move: delete the NodeClaims
//	    ├─────── │ Waiting  │ ───────────────────────────────────────────┐
//	    │        └──────────┘                                            │
//	    │           │     ▲ more replacements are launched               │
//	    │           │     └──────────────────────────────────┐           │
//	    │           │ the replacements are ready, the pods   │           │
//	    │           ▼ fit, and a consolidation still pays    │           │
//	    │        ┌──────────┐ ───────────────────────────────┘           │
//	    ├─────── │ Evicting │ evict in batches, delete emptied nodes     │
//	    │        └──────────┘                                            │
//	    │              │ every NodeClaim is deleted, and the evicted     │
//	    ▼              ▼ pods' successors are ready or overdue           │
//	cancelled       finished ◄───────────────────────────────────────────┘
//
// An operation is cancelled if a node or pod becomes protected, a budget no longer
// allows it, its reason has lapsed, its pods no longer fit, it no longer saves enough,
// it is stuck and another reason needs its budget, or it makes no progress for too long:
// 5 minutes in Tainting, 20 in Waiting and usually 10 in Evicting. Its taints and idle
// replacements are then removed, and its remaining nodes stay. If only some nodes can get
// no replacement, it continues without those.
//
// A pod that has to surge is released instead of evicted, and package surge ends it. Its node
// stays until then.
//
// A repair evicts nothing: when its replacements are ready it deletes its nodes, with a deadline
// for their drains. An operation that terminates first does so without replacements, and is then
// Waiting until provisioning has filled their places.
//
// Expired nodes get no operation, nor do unhealthy ones under legacy repair: their NodeClaims are
// deleted at once.
//
// Package consolidation chooses which nodes should go to save money. This package tells it which
// nodes may go, stores its target, has package steering mark the leaving nodes, and carries out
// each wave as one operation.
package disruption

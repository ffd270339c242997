package model

import "time"

// An Upgrade is the progress of replacing a pool's drifted nodes. It is worked out from the
// nodes that exist, and lasts while one of them is drifted.
type Upgrade struct {
	Pool string
	// Since is the earliest time at which one of those nodes drifted, or zero if none has
	// the Drifted condition yet.
	Since time.Time
	// Replaced counts the nodes in service that are not drifted and were created at Since or
	// later. That includes nodes launched for new pods, and need not equal the number removed.
	Replaced int
	// Replacing counts the drifted nodes that are being removed, for whatever reason, and ToGo
	// the other drifted nodes.
	Replacing, ToGo int
	// Blocked counts the nodes of ToGo that wait for more than the budgets and their turn.
	// BlockedByReason counts each of them once under every reason that it has.
	Blocked         int
	BlockedByReason map[Reason]int
	// Blockers lists what blocks them, starting with the one that blocks the most nodes.
	Blockers []UpgradeBlocker

	// End is the earliest time by which the budgets let all but the blocked nodes be replaced,
	// in Waves further waves that each take WaveLength. End and Waves are zero if Never is set,
	// if only blocked nodes are left, or if the end is too far off to work out.
	End        time.Time
	Waves      int
	WaveLength time.Duration
	// Never reports that the budgets allow no drifted node to be replaced at any time.
	Never bool
}

// An UpgradeBlocker is one PDB, pod or other obstacle, and the drifted nodes that it keeps.
type UpgradeBlocker struct {
	// Cause is that of the first of Nodes.
	Cause Cause
	Nodes []*Node
}

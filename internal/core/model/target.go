package model

import "time"

// A Target describes the target fleet by the nodes that are not in it.
type Target struct {
	// Leaving is in the order in which the nodes were chosen.
	Leaving []LeavingNode `json:"leaving,omitempty"`
	// NextSearch is when the target may be planned again. Only the next wave of a move that has
	// begun is planned sooner.
	NextSearch time.Time `json:"nextSearch,omitzero"`
}

// A LeavingNode is a node that is not in the target fleet, with the money that keeping it has lost.
type LeavingNode struct {
	Claim string `json:"claim"`
	// Lost is the dollars lost until At, and Rate the dollars an hour since. Rate is zero for a
	// node that has been back in the target fleet since At.
	Lost float64   `json:"lost,omitempty"`
	Rate float64   `json:"rate,omitempty"`
	At   time.Time `json:"at"`
	// Since is when the node was first left out of the target fleet.
	Since time.Time `json:"since"`
	// Begun reports that the first wave of the node's consolidation has started.
	Begun bool `json:"begun,omitempty"`
	// Closed reports that the node is to have [TaintClosed].
	Closed bool `json:"closed,omitempty"`
}

// LostBy returns the dollars lost until now.
func (n LeavingNode) LostBy(now time.Time) float64 {
	return n.Lost + n.Rate*max(0, now.Sub(n.At).Hours())
}

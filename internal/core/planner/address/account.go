package address

import (
	"math"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

// growthReserve bounds what a subnet keeps back for pods that no plan knows of
// yet. In a small subnet that is all that its nodes could take; in a large one
// they will not all fill up at once.
const growthReserve = 1024

// A cost is what something takes from one subnet.
type cost struct {
	addresses int
	// blocks counts /28 blocks, where pods take prefixes. A single address
	// counts as one, since EC2 may put it in the middle of a free block.
	blocks int
}

func (c cost) plus(d cost) cost  { return cost{c.addresses + d.addresses, c.blocks + d.blocks} }
func (c cost) minus(d cost) cost { return cost{c.addresses - d.addresses, c.blocks - d.blocks} }
func (c cost) atLeast(d cost) cost {
	return cost{max(c.addresses, d.addresses), max(c.blocks, d.blocks)}
}

func (c cost) atMost(d cost) cost {
	return cost{min(c.addresses, d.addresses), min(c.blocks, d.blocks)}
}

// pays reports whether c, which may be overdrawn, is enough for need.
func (c cost) pays(need cost) bool {
	return need.addresses <= max(0, c.addresses) && need.blocks <= max(0, c.blocks)
}

// inBothUnits returns a number of addresses with the blocks that they make.
func inBothUnits(addresses int) cost { return cost{addresses, addresses / model.PrefixSize} }

// A ReservePolicy says what a placement may spend.
type ReservePolicy int

const (
	// KeepReserve leaves every node the addresses for all the pods it could take.
	KeepReserve ReservePolicy = iota
	// UseReserve leaves that only to nodes whose pod limit was lowered to fit, and lets
	// a node do without its first interface.
	UseReserve
	// UseUncertain also spends what may not be there: blocks that others' addresses may
	// have spoiled, and subnets under suspicion.
	UseUncertain
)

// An account is the state of one subnet.
type account struct {
	*model.Subnet
	// blocks is the most free blocks that there may be, and doubt how many of
	// them are likely not to be whole.
	blocks, doubt int
	suspect       bool
	// failing counts the nodes that do not get what the subnet seems to have.
	failing int

	// left is what remains after all that is promised. It may be negative.
	left cost
	// exposure is what nodes would take beyond that, if they filled up.
	exposure cost

	held              Amount
	interfaces        int
	idle, reclaimable int
	// inUse reports that a pool or a node draws on the subnet, and prefixed
	// that they draw prefixes.
	inUse, prefixed bool
	// overflows reports that its nodes can put their pods in another subnet.
	overflows bool
	// paysPart reports which parts of bills it pays.
	paysPart [2]bool
}

// spare returns what new nodes may take.
func (a *account) spare(stance ReservePolicy) cost {
	if a.barren() || (a.suspect || a.failing > 0) && stance < UseUncertain {
		return cost{}
	}
	spare := a.left
	if stance < UseUncertain {
		spare.blocks -= a.doubt
	}
	if stance < UseReserve {
		spare = spare.minus(a.exposure.atMost(inBothUnits(growthReserve)))
	}
	return spare
}

// beyondShare returns what is spare beyond one part in so many of the subnet,
// or else beyond the growth reserve.
func (a *account) beyondShare(parts int) cost {
	return a.spare(KeepReserve).minus(inBothUnits(min(a.Size/parts, growthReserve)))
}

// scarce reports that what is spare is near its end.
func (a *account) scarce(spare cost) bool {
	return spare.addresses < exactBelow || a.prefixed && spare.blocks < exactBelow/model.PrefixSize
}

// barren reports that the subnet is to blame for its failing nodes. A single one
// may be at fault itself, if there are likely to be blocks left.
func (a *account) barren() bool { return a.failing > 1 || a.failing == 1 && a.blocks <= a.doubt }

// open sets what is left before any promise, once all holdings are in.
func (a *account) open() {
	if a.FreeBlocks != nil {
		a.blocks = min(*a.FreeBlocks, a.Free/model.PrefixSize)
	} else {
		likely, most := a.estimateBlocks()
		a.blocks, a.doubt = most, most-likely
	}
	a.left = cost{a.Free, a.blocks}
}

// estimateBlocks bounds the free blocks from the free count. Each interface of
// the cluster's is taken to have spoiled a block, as its launch was charged.
// The other single addresses are packed tight for the most, and scattered at
// random, with bad luck, for the likely number.
func (a *account) estimateBlocks() (likely, most int) {
	// AWS's own addresses spoil the first block and the last.
	blocks := ceilDiv(a.Size, model.PrefixSize) - a.held.Prefixes
	whole := max(0, blocks-2-a.interfaces)
	strays := max(0, a.Size-a.Free-model.PrefixSize*a.held.Prefixes-a.interfaces)
	most = max(0, min(whole-ceilDiv(strays, model.PrefixSize), a.Free/model.PrefixSize))

	expected := float64(whole) * math.Exp(-float64(strays)/float64(max(1, blocks)))
	likely = max(0, whole-strays, int(expected-2*math.Sqrt(expected)))
	return min(likely, most), most
}

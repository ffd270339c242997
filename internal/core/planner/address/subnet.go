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

// covers reports whether c, which may be overdrawn, is enough for need.
func (c cost) covers(need cost) bool {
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

// An subnetState is the state of one subnet.
type subnetState struct {
	*model.Subnet
	// blocks is the most free blocks that there may be, and doubt how many of
	// them are likely not to be whole.
	blocks, doubtfulBlocks int
	suspect                bool
	// failing counts the nodes that do not get what the subnet seems to have.
	failing int

	// left is what remains after all that is promised. It may be negative.
	left cost
	// maxGrowth is what nodes would take beyond that, if they filled up.
	maxGrowth cost

	held              Amount
	interfaces        int
	idle, reclaimable int
	// inUse reports that a pool or a node draws on the subnet, and prefixed
	// that they draw prefixes.
	inUse, prefixed bool
	// overflows reports that its nodes can put their pods in another subnet.
	overflows bool
	// chargedForPart reports which parts of bills it pays.
	chargedForPart [2]bool
}

// spare returns what new nodes may take.
func (sub *subnetState) spare(policy ReservePolicy) cost {
	if sub.presumedFull() || (sub.suspect || sub.failing > 0) && policy < UseUncertain {
		return cost{}
	}
	spare := sub.left
	if policy < UseUncertain {
		spare.blocks -= sub.doubtfulBlocks
	}
	if policy < UseReserve {
		spare = spare.minus(sub.maxGrowth.atMost(inBothUnits(growthReserve)))
	}
	return spare
}

// beyondShare returns what is spare beyond one part in so many of the subnet,
// or else beyond the growth reserve.
func (sub *subnetState) beyondShare(parts int) cost {
	return sub.spare(KeepReserve).minus(inBothUnits(min(sub.Size/parts, growthReserve)))
}

// scarce reports that what is spare is near its end.
func (sub *subnetState) scarce(spare cost) bool {
	return spare.addresses < exactBelow || sub.prefixed && spare.blocks < exactBelow/model.PrefixSize
}

// presumedFull reports that the subnet is to blame for its failing nodes. A single one
// may be at fault itself, if there are likely to be blocks left.
func (sub *subnetState) presumedFull() bool {
	return sub.failing > 1 || sub.failing == 1 && sub.blocks <= sub.doubtfulBlocks
}

// initFree sets what is left before any promise, once all holdings are in.
func (sub *subnetState) initFree() {
	if sub.FreeBlocks != nil {
		sub.blocks = min(*sub.FreeBlocks, sub.Free/model.PrefixSize)
	} else {
		likely, most := sub.estimateBlocks()
		sub.blocks, sub.doubtfulBlocks = most, most-likely
	}
	sub.left = cost{sub.Free, sub.blocks}
}

// estimateBlocks bounds the free blocks from the free count. Each interface of
// the cluster's is taken to have spoiled a block, as its launch was charged.
// The other single addresses are packed tight for the most, and scattered at
// random, with bad luck, for the likely number.
func (sub *subnetState) estimateBlocks() (likely, most int) {
	// AWS's own addresses spoil the first block and the last.
	blocks := ceilDiv(sub.Size, model.PrefixSize) - sub.held.Prefixes
	whole := max(0, blocks-2-sub.interfaces)
	strays := max(0, sub.Size-sub.Free-model.PrefixSize*sub.held.Prefixes-sub.interfaces)
	most = max(0, min(whole-ceilDiv(strays, model.PrefixSize), sub.Free/model.PrefixSize))

	expected := float64(whole) * math.Exp(-float64(strays)/float64(max(1, blocks)))
	likely = max(0, whole-strays, int(expected-2*math.Sqrt(expected)))
	return min(likely, most), most
}

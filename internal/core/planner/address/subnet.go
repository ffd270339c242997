package address

import (
	"math"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

// growthReserve bounds the addresses that a subnet keeps for pods that no plan knows of
// yet. A small subnet keeps all that its nodes could take. In a large one, the nodes will
// not all fill up at once.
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

// covers reports whether c, which may be negative, is enough for need.
func (c cost) covers(need cost) bool {
	return need.addresses <= max(0, c.addresses) && need.blocks <= max(0, c.blocks)
}

// inBothUnits returns a number of addresses with the blocks that they make.
func inBothUnits(addresses int) cost { return cost{addresses, addresses / model.PrefixSize} }

// A ReservePolicy says which of a subnet's addresses a placement may use.
type ReservePolicy int

const (
	// KeepReserve leaves every node the addresses for all the pods it could take.
	KeepReserve ReservePolicy = iota
	// UseReserve keeps those addresses only for nodes whose pod limit was lowered to fit,
	// and lets a node run without pod addresses on its primary interface.
	UseReserve
	// UseUncertain also uses addresses that may not be there: /28 blocks that may be
	// fragmented, and suspect subnets.
	UseUncertain
)

// A subnetState is what one subnet has left.
type subnetState struct {
	*model.Subnet
	// blocks is the most free /28 blocks that there may be, and doubtfulBlocks how many of
	// them are likely to be fragmented.
	blocks, doubtfulBlocks int
	suspect                bool
	// failing counts the nodes that get no addresses although the subnet seems to have
	// some.
	failing int

	// left is what remains after the committed addresses. It may be negative.
	left cost
	// maxGrowth is what nodes would take beyond the committed addresses, if they filled
	// up.
	maxGrowth cost

	held              Amount
	interfaces        int
	idle, reclaimable int
	// inUse reports that a pool or a node uses the subnet, and prefixed that they take
	// prefixes from it.
	inUse, prefixed bool
	// overflows reports that its nodes can put their pods in another subnet.
	overflows bool
	// chargedForPart reports which parts of a nodeCost some node charges to it.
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

// beyondShare returns what is spare after keeping back 1/parts of the subnet, or
// growthReserve addresses if that is less.
func (sub *subnetState) beyondShare(parts int) cost {
	return sub.spare(KeepReserve).minus(inBothUnits(min(sub.Size/parts, growthReserve)))
}

// scarce reports that the spare addresses or blocks are nearly used up.
func (sub *subnetState) scarce(spare cost) bool {
	return spare.addresses < exactBelow || sub.prefixed && spare.blocks < exactBelow/model.PrefixSize
}

// presumedFull reports that the subnet is the likely cause of its nodes' failing. A single
// failing node may be at fault itself, if whole blocks are likely to be left.
func (sub *subnetState) presumedFull() bool {
	return sub.failing > 1 || sub.failing == 1 && sub.blocks <= sub.doubtfulBlocks
}

// initFree sets what is left before any addresses are committed. Call it once held and
// interfaces are complete.
func (sub *subnetState) initFree() {
	if sub.FreeBlocks != nil {
		sub.blocks = min(*sub.FreeBlocks, sub.Free/model.PrefixSize)
	} else {
		likely, most := sub.estimateBlocks()
		sub.blocks, sub.doubtfulBlocks = most, most-likely
	}
	sub.left = cost{sub.Free, sub.blocks}
}

// estimateBlocks estimates the free /28 blocks from the free count. Each of the cluster's
// interfaces is assumed to have fragmented one block, which matches what its launch was
// charged. For most, the other single addresses are assumed to be packed tight. For
// likely, they are scattered at random, and the result is two standard deviations below
// the mean.
func (sub *subnetState) estimateBlocks() (likely, most int) {
	// The addresses that AWS reserves fragment the first block and the last.
	blocks := ceilDiv(sub.Size, model.PrefixSize) - sub.held.Prefixes
	whole := max(0, blocks-2-sub.interfaces)
	strays := max(0, sub.Size-sub.Free-model.PrefixSize*sub.held.Prefixes-sub.interfaces)
	most = max(0, min(whole-ceilDiv(strays, model.PrefixSize), sub.Free/model.PrefixSize))

	expected := float64(whole) * math.Exp(-float64(strays)/float64(max(1, blocks)))
	likely = max(0, whole-strays, int(expected-2*math.Sqrt(expected)))
	return min(likely, most), most
}

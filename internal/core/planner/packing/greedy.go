package packing

import (
	"cmp"
	"math/rand/v2"
	"slices"

	"github.com/bits-and-blooms/bitset"
)

// A packer holds a problem's working state. Bins are bought and returned
// through it, so that the stock and the ledger stay in step.
type packer struct {
	*market
	stock  *stock
	tally  *tally
	filler *filler
	rng    *rand.Rand
	style  style
	effort effort

	// These are scratch space.
	candidates []int32
	shortlist  []prospect
}

// effort bounds the search for one bin.
type effort struct {
	// trials is how many offers are filled and compared.
	trials int
	// rounds is how long each fill is polished.
	rounds int
	// noise varies the choices, so that a repack differs from the last.
	noise float64
}

func newPacker(p *Problem) *packer {
	m, t := newMarket(p), newTally(p.Items)
	s := newStock(p.Items, m, t)
	rng := rand.New(rand.NewPCG(1, 2)) //nolint:gosec // A fixed seed keeps plans reproducible.
	return &packer{market: m, stock: s, tally: t, rng: rng, filler: newFiller(s, t, m.dims, rng)}
}

func (p *packer) buy(b Bin) {
	p.ledger.Buy(b.Offer, b.Used)
	for _, item := range b.Items {
		p.stock.restock(item, -1)
	}
}

func (p *packer) giveBack(bins ...Bin) {
	for _, b := range bins {
		p.ledger.Return(b.Offer, b.Used)
		for _, item := range b.Items {
			p.stock.restock(item, 1)
		}
	}
}

func (p *packer) price(bins []Bin) float64 {
	total := 0.0
	for _, b := range bins {
		total += p.offers[b.Offer].Price
	}
	return total
}

// packStock buys bins until the stock is empty or nothing left can be packed.
// Each bin starts from the hardest class still in stock.
func (p *packer) packStock() []Bin {
	p.repriceAll()
	for _, a := range p.audiences {
		a.spent = 0
	}
	var bins []Bin
	stuck := bitset.New(uint(len(p.stock.classes)))
	for {
		p.candidates = p.candidates[:0]
		for at := range p.stock.liveClasses.EachSet() {
			if !stuck.Test(at) {
				p.candidates = append(p.candidates, int32(at))
			}
		}
		if len(p.candidates) == 0 {
			return bins
		}
		seed := p.seed()
		bin, ok := p.bestBin(seed)
		if !ok {
			stuck.Set(uint(seed))
			continue
		}
		p.buy(bin)
		p.stock.classes[seed].audience.spent += p.offers[bin.Offer].Price
		bins = append(bins, bin)
	}
}

func (p *packer) seed() int32 {
	classes := p.stock.classes
	top := p.candidates
	for i, at := range top {
		if classes[at].rank != classes[top[0]].rank {
			top = top[:i]
			break
		}
	}
	switch {
	case p.style.byCount:
		return slices.MinFunc(top, func(a, b int32) int { return cmp.Compare(classes[a].alone, classes[b].alone) })
	case p.effort.noise > 0:
		return top[p.rng.IntN(1+p.rng.IntN(len(top)))]
	default:
		return p.neglected(top)
	}
}

// neglected returns the first of the classes, or a like one held to another
// place on which less has been spent. Places thus take turns at the items that
// may go anywhere, and end up of a size.
func (p *packer) neglected(top []int32) int32 {
	best := top[0]
	for _, at := range top[1:min(len(top), menuSize)] {
		if a, b := p.stock.classes[at].audience, p.stock.classes[best].audience; a.family == b.family && a.placed && b.placed && a.spent < b.spent {
			best = at
		}
	}
	return best
}

// repriceAll prices every family that has stock, and returns the stock's worth.
func (p *packer) repriceAll() float64 {
	total := 0.0
	done := map[*family]bool{}
	for at := range p.stock.liveClasses.EachSet() {
		if a := p.stock.classes[at].audience; !done[a.family] {
			done[a.family] = true
			total += a.family.reprice(p.affordable(a), p.binsNeeded(a.family)).cost
		}
	}
	return total
}

// affordable returns the audience's columns that the style's ceiling allows.
func (p *packer) affordable(a *audience) []column {
	columns := a.columns()
	n := len(columns)
	for n > 1 && columns[n-1].cost > p.ceilingFor(a.family) {
		n--
	}
	return columns[:n]
}

func (p *packer) ceilingFor(f *family) float64 { return max(p.style.ceiling, f.entry) }

func (p *packer) familyOf(item int32) *family {
	return p.stock.classes[p.stock.classOf[item]].audience.family
}

// binsNeeded returns how many bins the family's largest crowd needs.
func (p *packer) binsNeeded(f *family) int {
	most := 0
	for at := range p.stock.liveCrowds.EachSet() {
		if c := &p.stock.crowds[at]; c.left > most && p.familyOf(c.items[0]) == f {
			most = max(most, c.bins())
		}
	}
	return most
}

// urgentCrowds returns the crowds that need nearly every one of the bins still
// to come, the neediest first.
func (p *packer) urgentCrowds(plan cover) []*crowd {
	expected := 0.0
	for _, amount := range plan.amounts {
		expected += amount
	}
	var urgent []*crowd
	for at := range p.stock.liveCrowds.EachSet() {
		if c := &p.stock.crowds[at]; float64(c.bins()) >= 0.7*expected {
			urgent = append(urgent, c)
		}
	}
	slices.SortStableFunc(urgent, func(a, b *crowd) int { return cmp.Compare(b.bins(), a.bins()) })
	return urgent
}

// A prospect is an offer with the best value per dollar that it could reach.
type prospect struct {
	column
	// worth is the value of a perfect fill.
	worth float64
	// lean favours the offers that the linear programme buys most of, which
	// keeps what remains easy to pack.
	lean float64
	// hope is the score of a perfect fill.
	hope float64
}

// columnWork is the effort of pricing and ranking one column, in classes looked at.
const columnWork = 16

// leanBy is the most that the linear programme adds to an offer's appeal.
const leanBy = 0.01

func (p *packer) prospects(seed *class, columns []column, plan cover) []prospect {
	family := seed.audience.family
	list := p.shortlist[:0]
	for i, col := range columns {
		if !col.room.Holds(seed.size) {
			continue
		}
		pr := prospect{column: col, worth: family.perBin(), lean: 1 + p.effort.noise*0.02*p.rng.Float64()}
		for d, amount := range col.room {
			pr.worth += family.prices[d] * float64(min(amount, family.demand[d]))
		}
		if plan.cost > 0 {
			pr.lean += leanBy * plan.amounts[i] * col.cost / plan.cost
		}
		pr.hope = pr.worth / pr.cost * pr.lean
		list = append(list, pr)
	}
	p.shortlist = list
	slices.SortFunc(list, func(a, b prospect) int { return cmp.Or(cmp.Compare(b.hope, a.hope), a.offer-b.offer) })
	if at := slices.IndexFunc(list, func(pr prospect) bool { return pr.offer == seed.audience.favourite }); at > 0 {
		favourite := list[at]
		copy(list[1:], list[:at])
		list[0] = favourite
	}
	return list
}

// bestBin fills the most promising offers around one item of the seed class,
// and returns the fill with the most value per dollar.
func (p *packer) bestBin(seed int32) (Bin, bool) {
	class := p.stock.classes[seed]
	family := class.audience.family
	columns := p.affordable(class.audience)
	if !slices.ContainsFunc(columns, func(c column) bool { return c.room.Holds(class.size) }) {
		columns = class.audience.columns()
	}
	plan := family.reprice(columns, p.binsNeeded(family))
	p.filler.work += columnWork * len(columns)
	urgent := p.urgentCrowds(plan)
	p.appraise()

	var best Bin
	bestScore, bestYield := -1.0, 0.0
	for i, pr := range p.prospects(class, columns, plan) {
		// A poor best so far earns a wider search.
		if limit := p.effort.trials; i >= 4*limit || i >= limit && bestYield > 0.97 {
			break
		}
		if !p.style.byCount && pr.hope <= bestScore {
			break
		}
		if value, ok := p.try(pr, seed, urgent); ok && value/pr.cost*pr.lean > bestScore {
			bestYield = value / pr.cost
			bestScore = bestYield * pr.lean
			best = Bin{Offer: pr.offer, Items: append(best.Items[:0], p.filler.picks...), Used: append(best.Used[:0], pr.room...)}
			best.Used.Add(p.filler.free, -1)
		}
		p.filler.empty()
	}
	class.audience.favourite = best.Offer
	return best, bestScore >= 0
}

// appraise sets the value of each class in stock.
func (p *packer) appraise() {
	for _, at := range p.candidates {
		c := p.stock.classes[at]
		// The floor keeps an item that only uses unpriced room worth packing.
		value := max(c.audience.family.worth(c.size), 0.01*c.alone, 1e-12)
		if p.style.byCount {
			value = 1
		}
		if p.style.toll > 0 {
			value *= float64(1 + 16*c.rank)
		}
		p.filler.value[at] = value
	}
}

// try fills one offer and returns the fill's value.
func (p *packer) try(pr prospect, seed int32, urgent []*crowd) (float64, bool) {
	f, family := p.filler, p.stock.classes[seed].audience.family
	f.begin(pr.column, p.candidates, family.prices)
	if !f.takeClass(seed) {
		return 0, false
	}
	served := 1.0
	for _, c := range urgent {
		if !p.seatCrowd(c, pr.offer) && c.bins() == urgent[0].bins() {
			served = 0
		}
	}
	f.fixed = len(f.picks)
	f.fill(0.1 * p.effort.noise)
	f.polish(p.effort.rounds, (pr.worth-family.perBin())*0.999)
	return f.total + served*family.perBin(), true
}

// seatCrowd adds as many of a crowd as the bin takes, and reports whether the
// bin then holds any.
func (p *packer) seatCrowd(c *crowd, offer int) bool {
	f, held, probes := p.filler, 0, 0
	for _, item := range f.picks {
		for _, at := range p.stock.crowdsOf[item] {
			if &p.stock.crowds[at] == c {
				held++
			}
		}
	}
	for _, item := range c.items {
		if held >= c.perBin || probes >= maxProbes {
			break
		}
		f.work++
		if it := &p.stock.items[item]; p.stock.left[item] == 0 || !it.Allowed.Test(uint(offer)) || !f.free.Holds(it.Size) {
			continue
		}
		for held < c.perBin && f.takeItem(item) {
			held++
		}
		probes++
	}
	return held > 0
}

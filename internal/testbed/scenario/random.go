package scenario

import (
	"hash/fnv"
	"math/rand/v2"
)

// random returns the source of one step's random choices. Each step has its
// own, so the choices do not depend on the order in which a world's timing puts the steps.
func (r *runner) random(field string) *rand.Rand {
	if r.sources[field] == nil {
		r.sources[field] = rand.New(rand.NewPCG(uint64(r.seed), hash(field))) //nolint:gosec // A seed must give the same run again.
	}
	return r.sources[field]
}

func hash(text string) uint64 {
	h := fnv.New64a()
	_, _ = h.Write([]byte(text)) // a hash cannot fail
	return h.Sum64()
}

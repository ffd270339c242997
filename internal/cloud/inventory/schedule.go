package inventory

import (
	"math"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

// How often the sources are read.
const (
	CatalogPeriod   = 6 * time.Hour
	SpotPricePeriod = 30 * time.Minute
	// ScoringPeriod also bounds the wait after a failure, since the right may never be granted.
	ScoringPeriod = 5 * time.Minute
	// CommitmentPeriod is long, since a commitment's end is known beforehand.
	CommitmentPeriod = time.Hour
	// LongestCommitmentRetry is long, because the rights to read them may never be granted.
	LongestCommitmentRetry = 5 * time.Minute
	// LongestRetry bounds the wait after a read has failed.
	LongestRetry = 30 * time.Second

	// SubnetGap keeps a burst of launches from becoming a burst of reads.
	SubnetGap = 2 * time.Second
	// New nodes go on taking addresses while they boot, so after a launch the
	// subnets are read every BusySubnetPeriod for BusySubnetsFor.
	BusySubnetPeriod = 10 * time.Second
	BusySubnetsFor   = 3 * time.Minute
)

// A Retry times the reads of one source.
type Retry struct {
	// Limit bounds the wait after a failure, to which up to the share Jitter is added at random.
	Limit  time.Duration
	Jitter float64

	backoff wait.Backoff
}

// After returns how long to wait after a try: period if it worked, and else
// twice as long as after the failure before, starting from a second.
func (r *Retry) After(err error, period time.Duration) time.Duration {
	if err == nil {
		r.backoff = wait.Backoff{}
		return period
	}
	if r.backoff.Duration == 0 {
		r.backoff = wait.Backoff{Duration: time.Second, Factor: 2, Jitter: r.Jitter, Steps: math.MaxInt, Cap: r.Limit}
	}
	return r.backoff.Step()
}

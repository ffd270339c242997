package fleet

import (
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/utils/clock"

	"github.com/dovetail-autoscaler/dovetail/internal/cloud"
)

const (
	// unsentFor outlasts the time between preparing a request and sending it.
	unsentFor = 10 * time.Minute
	// appearsWithin is how long a launched instance is given to show in EC2's reads.
	appearsWithin = time.Minute
	// maxTokens is far above the launches in flight. A token that is forgotten only costs a read.
	maxTokens = 20000
)

// Sends tells the first call with a client token from a repeat, whose failure
// does not prove that there is no instance. It is safe for concurrent use.
type Sends struct {
	clock clock.PassiveClock
	// unsent holds the tokens of the requests that this process prepared and EC2 has not read.
	unsent *cache.LRUExpireCache
	// failedAt holds when the repeat of each token first failed.
	failedAt *cache.LRUExpireCache
}

// NewSends returns a record in which every request may have been sent before.
func NewSends(clk clock.PassiveClock) *Sends {
	return &Sends{clock: clk, unsent: cache.NewLRUExpireCacheWithClock(maxTokens, clk), failedAt: cache.NewLRUExpireCacheWithClock(maxTokens, clk)}
}

// Unsent notes that EC2 has not read a token.
func (s *Sends) Unsent(token string) { s.unsent.Add(token, nil, unsentFor) }

// First notes that a token is being sent, and reports whether EC2 has certainly not read it before.
func (s *Sends) First(token string) bool {
	_, first := s.unsent.Get(token)
	s.unsent.Remove(token)
	return first
}

// Failed gives the outcome of a call that made no instance. If the request was sent
// before, it first lists the NodeClaim's instances: EC2 may turn down a repeat, as
// after a change of policy, and does not promise to name the instance again.
func (s *Sends) Failed(r Request, first bool, failures []Failure, instances func() ([]cloud.Instance, error)) (cloud.Launched, error) {
	launchErr := r.LaunchError(failures, s.clock.Now())
	if first {
		return cloud.Launched{}, launchErr
	}
	earlier, err := instances()
	switch {
	case len(earlier) > 0:
		return cloud.Launched{Instance: earlier[0]}, nil
	case s.mayStillAppear(r.Token) || err != nil:
		return cloud.Launched{}, errors.Join(&cloud.CallError{Action: "ec2:CreateFleet", Code: launchErr.Code, Message: launchErr.Message}, err)
	default:
		return cloud.Launched{}, launchErr
	}
}

// mayStillAppear reports whether a repeat first failed so lately that an instance
// from an earlier call could be missing from a read.
func (s *Sends) mayStillAppear(token string) bool {
	if since, failed := s.failedAt.Get(token); failed {
		return s.clock.Since(since.(time.Time)) < appearsWithin
	}
	s.failedAt.Add(token, s.clock.Now(), time.Hour)
	return true
}

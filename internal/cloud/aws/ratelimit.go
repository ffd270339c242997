package aws

import (
	"context"
	"sync"
	"time"

	"golang.org/x/time/rate"
	"k8s.io/utils/clock"
)

// The calls a second of an action that AWS has throttled.
const (
	// firstRate is the refill rate of EC2's bucket for mutating calls, which the whole account shares.
	firstRate  rate.Limit = 5
	lowestRate rate.Limit = 0.5
	// An action whose rate has recovered past liftRate is no longer limited.
	liftRate = 4 * firstRate
)

// rateLimits limits the calls of each action that AWS has throttled, and lets
// all others through at once.
type rateLimits struct {
	clock   clock.Clock
	mu      sync.Mutex
	actions map[string]actionLimit
}

type actionLimit struct {
	*rate.Limiter
	loweredAt time.Time
}

// wait returns when the caller may send. It reserves no place in advance, so
// callers that are waiting gain at once when the rate recovers.
func (l *rateLimits) wait(ctx context.Context, action string) error {
	for delay := l.take(action); delay > 0; delay = l.take(action) {
		if !sleep(ctx, l.clock, delay) {
			return ctx.Err()
		}
	}
	return nil
}

// take takes a token if there is one, or else says how long until there is.
func (l *rateLimits) take(action string) time.Duration {
	l.mu.Lock()
	defer l.mu.Unlock()
	limit, limited := l.actions[action]
	if !limited {
		return 0
	}
	now := l.clock.Now()
	token := limit.ReserveN(now, 1)
	delay := token.DelayFrom(now)
	if delay > 0 {
		token.CancelAt(now)
	}
	return delay
}

// lower halves the rate, once for a burst of calls that were throttled together.
func (l *rateLimits) lower(action string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	now, lowered := l.clock.Now(), firstRate
	if old, limited := l.actions[action]; limited {
		if now.Sub(old.loweredAt) < time.Second {
			return
		}
		lowered = min(max(old.Limit()/2, lowestRate), firstRate)
	}
	limiter := rate.NewLimiter(lowered, 1)
	limiter.AllowN(now, 1) // the throttled call counts
	l.actions[action] = actionLimit{limiter, now}
}

// raise adds a third to the rate after a call that went through.
func (l *rateLimits) raise(action string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	limit, limited := l.actions[action]
	if !limited {
		return
	}
	if raised := limit.Limit() * 4 / 3; raised > liftRate {
		delete(l.actions, action)
	} else {
		limit.SetLimitAt(l.clock.Now(), raised)
	}
}

// sleep reports whether the time passed before ctx ended.
func sleep(ctx context.Context, clk clock.Clock, d time.Duration) bool {
	timer := clk.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C():
		return true
	case <-ctx.Done():
		return false
	}
}

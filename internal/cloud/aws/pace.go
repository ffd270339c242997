package aws

import (
	"context"
	"sync"
	"time"

	"k8s.io/utils/clock"
)

// The gap between calls of a throttled action. The least is the refill rate of
// EC2's bucket for mutating calls, which the whole account shares.
const (
	minGap = 200 * time.Millisecond
	maxGap = 2 * time.Second
)

// A pacer spaces out the calls of each action that AWS has throttled, and lets
// all others through at once.
type pacer struct {
	clock   clock.Clock
	mu      sync.Mutex
	actions map[string]pace
}

type pace struct {
	gap  time.Duration
	next time.Time
	// slowed is when gap last grew.
	slowed time.Time
}

// wait returns when it is the caller's turn.
func (p *pacer) wait(ctx context.Context, action string) error {
	for {
		delay := p.take(action)
		if delay <= 0 {
			return nil
		}
		if !sleep(ctx, p.clock, delay) {
			return ctx.Err()
		}
	}
}

// take claims the turn if it has come, or else says how long until it does.
func (p *pacer) take(action string) time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	a, ok := p.actions[action]
	if !ok {
		return 0
	}
	now := p.clock.Now()
	if now.Before(a.next) {
		return a.next.Sub(now)
	}
	a.next = now.Add(a.gap)
	p.actions[action] = a
	return 0
}

// slow doubles the gap, once for a burst of calls that were throttled together.
func (p *pacer) slow(action string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	a, now := p.actions[action], p.clock.Now()
	if now.Sub(a.slowed) < time.Second {
		return
	}
	gap := min(max(2*a.gap, minGap), maxGap)
	p.actions[action] = pace{gap: gap, next: now.Add(gap), slowed: now}
}

// ease narrows the gap after a call that went through.
func (p *pacer) ease(action string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	a := p.actions[action]
	if a.gap -= a.gap / 4; a.gap < minGap/4 {
		delete(p.actions, action)
	} else {
		p.actions[action] = a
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

package aws

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/errgroup"

	"github.com/dovetail-autoscaler/dovetail/internal/cloud"
)

const (
	batchWindow = 20 * time.Millisecond
	maxBatch    = 200
	// maxParts bounds the calls in flight when a batch is taken apart.
	maxParts = 10
)

// A sendFunc returns an entry for each of the instances that EC2 knows.
type sendFunc[T any] = func(ctx context.Context, ids []string) (map[string]T, error)

// A batcher joins concurrent calls about single instances into one.
type batcher[T any] struct {
	send sendFunc[T]
	// zoneOf returns an instance's zone, or "" if it is not known.
	zoneOf func(id string) string
	// size and wait measure each batch.
	size, wait prometheus.Observer

	mu      sync.Mutex
	waiting []*batchItem[T]
	since   time.Time
}

type batchItem[T any] struct {
	ctx   context.Context //nolint:containedctx // The caller's, for as long as it waits.
	id    string
	done  chan struct{}
	value T
	err   error
}

func (b *batcher[T]) do(ctx context.Context, id string) (T, error) {
	item := &batchItem[T]{ctx: ctx, id: id, done: make(chan struct{})}
	b.mu.Lock()
	if b.waiting = append(b.waiting, item); len(b.waiting) == 1 {
		b.since = time.Now()
		time.AfterFunc(batchWindow, b.flush)
	}
	b.mu.Unlock()
	select {
	case <-item.done:
		return item.value, item.err
	case <-ctx.Done():
		var none T
		return none, ctx.Err()
	}
}

func (b *batcher[T]) flush() {
	b.mu.Lock()
	items := b.waiting
	b.waiting = nil
	b.wait.Observe(time.Since(b.since).Seconds())
	b.mu.Unlock()
	for batch := range slices.Chunk(items, maxBatch) {
		b.size.Observe(float64(len(batch)))
		b.run(batch)
	}
}

func (b *batcher[T]) run(items []*batchItem[T]) {
	// Nothing is done for a caller that has gone, such as a deposed leader.
	items = slices.DeleteFunc(items, func(item *batchItem[T]) bool { return item.ctx.Err() != nil })
	if len(items) == 0 {
		return
	}
	found, err := b.call(items)
	if parts := b.split(items, err); len(parts) > 1 {
		var calls errgroup.Group
		calls.SetLimit(maxParts)
		for _, part := range parts {
			calls.Go(func() error { b.run(part); return nil })
		}
		_ = calls.Wait() // each item carries its own error
		return
	}
	for _, item := range items {
		var ok bool
		if item.value, ok = found[item.id]; !ok {
			item.err = err
		}
		if !ok && (err == nil || hasCode(err, instanceNotFound)) {
			item.err = cloud.ErrNotFound
		}
		close(item.done)
	}
}

// call lasts for as long as any of its callers waits.
func (b *batcher[T]) call(items []*batchItem[T]) (map[string]T, error) {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	var gone atomic.Int64
	ids := make([]string, len(items))
	for i, item := range items {
		ids[i] = item.id
		stop := context.AfterFunc(item.ctx, func() {
			if gone.Add(1) == int64(len(items)) {
				cancel()
			}
		})
		defer stop()
	}
	slices.Sort(ids)
	return b.send(ctx, slices.Compact(ids))
}

// split returns the parts of a failed batch that may fare better apart.
func (b *batcher[T]) split(items []*batchItem[T], err error) map[string][]*batchItem[T] {
	var key func(id string) string
	switch {
	case err == nil, throttled(err):
		return nil
	case blamesAnInstance(err):
		key = func(id string) string { return id }
	case httpStatus(err) >= http.StatusInternalServerError, errors.Is(err, context.DeadlineExceeded):
		// One failing zone fails the whole call. In a wider outage this costs one call a zone.
		key = b.zoneOf
	default:
		return nil
	}
	parts := map[string][]*batchItem[T]{}
	for _, item := range items {
		part := key(item.id)
		parts[part] = append(parts[part], item)
	}
	return parts
}

// blamesAnInstance reports an error that one instance can cause for a whole call:
// it is unknown or protected, or has lost the tags by which the policy lets it be ended.
func blamesAnInstance(err error) bool {
	e, ok := errors.AsType[*cloud.CallError](err)
	return ok && e.Denied && e.Action == terminateInstances ||
		hasCode(err, instanceNotFound, "InvalidInstanceID.Malformed", "InvalidInstanceID", "OperationNotPermitted", "UnsupportedOperation", "IncorrectInstanceState")
}

package aws

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/errgroup"

	"github.com/dovetail-autoscaler/dovetail/internal/cloud"
)

const (
	batchWindow = 20 * time.Millisecond
	maxBatch    = 200
	// maxSingles bounds the calls in flight when a batch is taken apart.
	maxSingles = 10
)

// A batcher joins concurrent calls about single instances into one.
type batcher[T any] struct {
	// send returns an entry for each of the instances that EC2 knows.
	send func(ctx context.Context, ids []string) (map[string]T, error)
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
	ids := make([]string, len(items))
	for i, item := range items {
		ids[i] = item.id
	}
	slices.Sort(ids)
	ids = slices.Compact(ids)
	found, err := b.send(items[0].ctx, ids)
	if err != nil && len(ids) > 1 && !throttled(err) {
		// One unknown or protected instance, or one in a failing zone, fails them all.
		var singles errgroup.Group
		singles.SetLimit(maxSingles)
		for _, item := range items {
			singles.Go(func() error { b.run([]*batchItem[T]{item}); return nil })
		}
		_ = singles.Wait() // each item carries its own error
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

package aws

import (
	"context"
	"errors"
)

var errPanicked = errors.New("a bug in Dovetail stopped the call; the log has its stack")

// guarded turns a panic into an error, where no caller could recover from it.
func (p *Provider) guarded(work func() error) (err error) {
	if p.opts.Recover == nil {
		return work()
	}
	if !p.opts.Recover(func() { err = work() }) {
		return errPanicked
	}
	return err
}

func guardedSend[T any](p *Provider, send sendFunc[T]) sendFunc[T] {
	return func(ctx context.Context, ids []string) (found map[string]T, err error) {
		err = p.guarded(func() (err error) { found, err = send(ctx, ids); return err })
		return found, err
	}
}

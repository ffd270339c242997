package loop

import (
	"cmp"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

// A Group is an [errgroup.Group] for the calls of a pass. A panic in one of
// them goes on in Wait's caller, where it can be recovered.
type Group struct {
	calls    errgroup.Group
	panicked atomic.Pointer[caught]

	serial bool
	// err is the first error of a serial group.
	err error
}

// NewGroup returns a group that makes up to limit calls at once. A serial one starts no goroutine.
func NewGroup(limit int, serial bool) *Group {
	g := &Group{serial: serial}
	g.calls.SetLimit(limit)
	return g
}

// Go calls f.
func (g *Group) Go(f func() error) {
	if g.serial {
		g.err = cmp.Or(g.err, f())
		return
	}
	g.calls.Go(func() (err error) {
		g.panicked.CompareAndSwap(nil, catch(func() { err = f() }))
		return err
	})
}

// Wait waits for every call, and returns the first error.
func (g *Group) Wait() error {
	err := g.calls.Wait()
	if c := g.panicked.Load(); c != nil {
		panic(c)
	}
	return cmp.Or(g.err, err)
}

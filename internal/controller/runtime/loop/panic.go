package loop

import (
	"fmt"
	"runtime/debug"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

// A caught panic keeps the stack of the goroutine that it began in.
type caught struct {
	value any
	stack []byte
}

// String is what a recover other than ours, such as controller-runtime's, logs.
func (c *caught) String() string { return fmt.Sprintf("%v\n%s", c.value, c.stack) }

// catch calls work, and returns its panic or nil.
func catch(work func()) (c *caught) {
	defer func() {
		switch value := recover().(type) {
		case nil:
		case *caught:
			c = value
		default:
			c = &caught{value: value, stack: debug.Stack()}
		}
	}()
	work()
	return nil
}

// A Group is an [errgroup.Group] for the goroutines of a pass. A panic in one of
// them goes on in Wait's caller, where it can be recovered.
type Group struct {
	calls    errgroup.Group
	panicked atomic.Pointer[caught]
}

// SetLimit bounds the goroutines that run at once.
func (g *Group) SetLimit(n int) { g.calls.SetLimit(n) }

// Go calls f in a new goroutine.
func (g *Group) Go(f func() error) {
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
	return err
}

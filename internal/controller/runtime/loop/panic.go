package loop

import (
	"fmt"
	"runtime/debug"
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

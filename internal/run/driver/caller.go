package driver

import (
	"context"
	"errors"

	"github.com/ddlfuzz/ddlfuzz/internal/engine/leftover"
)

// ErrUnreachable marks an error of Driver.Open that lasts only until a server answers again.
var ErrUnreachable = errors.New("the server is out of reach")

// Caller is what the command line lends to a target for its whole life. It travels
// in the context that opens the target, so that the exported options need not know of it.
type Caller struct {
	// Notify tells the user, in one line, what the target waits for or has repaired. It is safe for concurrent use.
	Notify func(message string)
	// Leftovers records what the target has yet to undo on a server that ddlfuzz did not start.
	Leftovers *leftover.Store
}

type callerKey struct{}

// WithCaller returns a context in which to open a target.
func WithCaller(ctx context.Context, c Caller) context.Context {
	return context.WithValue(ctx, callerKey{}, c)
}

// CallerOf returns the caller in ctx. By default nobody is told, and the records stay in memory.
func CallerOf(ctx context.Context) Caller {
	c, _ := ctx.Value(callerKey{}).(Caller)
	if c.Notify == nil {
		c.Notify = func(string) {}
	}
	if c.Leftovers == nil {
		c.Leftovers = new(leftover.Store)
	}
	return c
}

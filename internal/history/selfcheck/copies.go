package selfcheck

import (
	"context"
	"hash/crc32"

	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
)

// Copies says which runs get the two costly checks: the rebuilt table and the serial twin.
// It travels in a context, so that the exported options need not know of it.
type Copies uint8

// The choices.
const (
	Always Copies = iota
	// WhereNeeded is each run that the model did not follow exactly, and a sample of the rest, where the two judges test each other.
	WhereNeeded
	// Never is for runs that only ask whether another check's finding shows.
	Never
)

const sampleOneIn = 8

type copiesKey struct{}

// WithCopies returns a context for runs with that choice.
func WithCopies(ctx context.Context, c Copies) context.Context {
	return context.WithValue(ctx, copiesKey{}, c)
}

// CopiesOf returns the choice in ctx, which is Always by default.
func CopiesOf(ctx context.Context) Copies {
	c, _ := ctx.Value(copiesKey{}).(Copies)
	return c
}

// Wanted reports whether a run of s gets copies. The sample depends on the scenario's text alone.
func (c Copies) Wanted(s *script.Script, exactlyModelled bool) bool {
	return c == Always || c == WhereNeeded && (!exactlyModelled || crc32.ChecksumIEEE([]byte(s.String()))%sampleOneIn == 0)
}

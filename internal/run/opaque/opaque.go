// Package opaque lets an exported type carry an internal value that other
// modules cannot reach, so that the value is free to grow.
package opaque

// Box is the underlying type of every opaque exported type.
type Box[T any] struct{ value T }

// Wrap returns v as the exported type P.
func Wrap[P ~struct{ value T }, T any](v T) *P {
	p := P(Box[T]{v})
	return &p
}

// Unwrap returns what p carries.
func Unwrap[P ~struct{ value T }, T any](p *P) T {
	return Box[T](*p).value
}

package library

// choices is the stream of decisions that a slot stands for. It is SplitMix64, and is
// written out because the standard library does not promise its bounded numbers for ever.
type choices uint64

// below returns a number from 0 to n-1.
func (c *choices) below(n int) int {
	*c += 0x9e3779b97f4a7c15
	z := uint64(*c)
	z = (z ^ z>>30) * 0xbf58476d1ce4e5b9
	z = (z ^ z>>27) * 0x94d049bb133111eb
	return int((z ^ z>>31) % uint64(n)) //nolint:gosec // n is small and above zero
}

func oneOf[T any](c *choices, items ...T) T { return items[c.below(len(items))] }

package park

import (
	"bytes"
	"runtime/debug"
	"strconv"
)

// goroutine is the runtime's number for one.
type goroutine uint64

// goroutineIDs returns the calling goroutine and the one that started it. TiDB tells
// its hooks nothing of the node, but an owner's scheduler starts each of its
// workers, so this says whose they are when two owners overlap.
func goroutineIDs() (self, parent goroutine) {
	stack := debug.Stack()
	self = number(bytes.TrimPrefix(stack, []byte("goroutine ")))
	_, creator, _ := bytes.Cut(stack, []byte("\ncreated by "))
	_, creator, _ = bytes.Cut(creator, []byte(" in goroutine "))
	return self, number(creator)
}

func number(text []byte) goroutine {
	end := max(bytes.IndexAny(text, " \n"), 0)
	n, _ := strconv.ParseUint(string(text[:end]), 10, 64) // 0 is no goroutine
	return goroutine(n)
}
